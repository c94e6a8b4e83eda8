#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cairn/codecs.h"
#include "cairn/ttl.h"

// A descriptor declares a state: its name, its kind and its types. Backend opens it.

namespace cairn {

template <Storable T>
struct ValueDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
};

template <Storable T>
struct ListDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
};

template <Comparable Key, Storable Value>
struct MapDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
};

template <Storable T>
struct ReducingDescriptor {
  std::string name;
  std::function<T(T so_far, const T& next)> reduce;
  std::optional<Ttl> ttl = {};
};

/// Only the accumulator is stored.
template <typename Input, Storable Accumulator, typename Output>
struct AggregatingDescriptor {
  std::string name;
  Accumulator initial = {};
  std::function<Accumulator(Accumulator, const Input&)> add;
  std::function<Output(const Accumulator&)> result;

  /// Needed only to merge namespaces.
  std::function<Accumulator(Accumulator, const Accumulator&)> merge = {};
  std::optional<Ttl> ttl = {};
};

template <typename Input, Storable Accumulator>
struct FoldingDescriptor {
  std::string name;
  Accumulator initial = {};
  std::function<Accumulator(Accumulator, const Input&)> fold;
  std::optional<Ttl> ttl = {};
};

/// A priority queue whose elements carry a Payload.
template <Comparable Payload = NoNamespace>
struct QueueDescriptor {
  std::string name;
};

/// Operator state. At another parallelism, the elements of all subtasks are dealt out evenly.
template <Storable T>
struct SplitDescriptor {
  std::string name;
};

/// Operator state. At every restore, each subtask gets the elements of all.
template <Storable T>
struct UnionDescriptor {
  std::string name;
};

/// Operator state that the program keeps the same in every subtask. New subtasks get a copy.
template <Comparable Key, Storable Value>
struct BroadcastDescriptor {
  std::string name;
};

}  // namespace cairn
