#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/key_groups.h"

// Flink's `_metadata` file, version 3, as far as a canonical savepoint uses it.

namespace cairn::detail::flink {

/// A file beside `_metadata`.
struct StreamHandle {
  std::string path = {};
  std::uint64_t size = 0;
};

struct KeyedHandle {
  KeyGroupRange key_groups = {};
  std::vector<std::uint64_t> offsets = {};  ///< One for each group; 0 if it is empty.
  StreamHandle stream = {};
};

enum class Distribution : std::uint8_t { split = 0, united = 1, broadcast = 2 };

struct OperatorStatePart {
  std::string name = {};
  Distribution distribution = Distribution::split;
  std::vector<std::uint64_t> offsets = {};  ///< One for each element.
};

struct OperatorStateHandle {
  std::vector<OperatorStatePart> parts = {};
  StreamHandle stream = {};
};

struct SubtaskMetadata {
  std::uint32_t index = 0;
  std::optional<OperatorStateHandle> operator_state = {};
  std::optional<KeyedHandle> keyed_state = {};
};

struct OperatorMetadata {
  std::string id = {};  ///< 16 bytes.
  std::uint32_t parallelism = 0;
  std::uint32_t max_parallelism = 0;
  std::vector<SubtaskMetadata> subtasks = {};
};

struct Metadata {
  std::int64_t checkpoint_id = 0;
  std::vector<OperatorMetadata> operators = {};
};

/// The id that Flink gives an operator with this uid.
std::string operator_id(std::string_view uid);

std::string serialize(const Metadata& metadata);

/// Fails with `incompatible` on anything that `serialize` would not have written.
Metadata parse_metadata(std::string_view bytes);

}  // namespace cairn::detail::flink
