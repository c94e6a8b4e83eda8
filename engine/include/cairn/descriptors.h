#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cairn/codecs.h"
#include "cairn/ttl.h"

// A descriptor declares a state: its name, its kind and its types. Backend opens it.

namespace cairn {

/// Turns a value of an earlier type into a T. `migrate_from` makes one.
template <typename T>
struct Migration {
  Type from;
  std::function<void(std::string_view stored, ByteWriter& out)> convert;
};

/// If a restored state has the value type of one of these, opening it rewrites every value, list
/// element or map value. If that throws, the state stays as it was.
template <typename T>
using Migrations = std::vector<Migration<T>>;

/// For example, `migrate_from<int>([](int old) { return std::to_string(old); })`.
template <Storable Old, std::invocable<Old> Convert>
auto migrate_from(Convert convert) {
  using New = std::invoke_result_t<Convert, Old>;
  return Migration<New>{Codec<Old>::type(), [convert](std::string_view stored, ByteWriter& out) {
                          Codec<New>::encode(convert(cairn::decode<Old>(stored)), out);
                        }};
}

template <Storable T>
struct ValueDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
  Migrations<T> migrations = {};
};

template <Storable T>
struct ListDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
  Migrations<T> migrations = {};
};

template <Comparable Key, Storable Value>
struct MapDescriptor {
  std::string name;
  std::optional<Ttl> ttl = {};
  Migrations<Value> migrations = {};
};

template <Storable T>
struct ReducingDescriptor {
  std::string name;
  std::function<T(T so_far, const T& next)> reduce;
  std::optional<Ttl> ttl = {};
  Migrations<T> migrations = {};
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
  Migrations<Accumulator> migrations = {};
};

template <typename Input, Storable Accumulator>
struct FoldingDescriptor {
  std::string name;
  Accumulator initial = {};
  std::function<Accumulator(Accumulator, const Input&)> fold;
  std::optional<Ttl> ttl = {};
  Migrations<Accumulator> migrations = {};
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
  Migrations<T> migrations = {};
};

/// Operator state. At every restore, each subtask gets the elements of all.
template <Storable T>
struct UnionDescriptor {
  std::string name;
  Migrations<T> migrations = {};
};

/// Operator state that the program keeps the same in every subtask. New subtasks get a copy.
template <Comparable Key, Storable Value>
struct BroadcastDescriptor {
  std::string name;
  Migrations<Value> migrations = {};
};

}  // namespace cairn
