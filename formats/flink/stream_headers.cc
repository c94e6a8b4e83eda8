#include "formats/flink/stream_headers.h"

#include <utility>

#include "formats/fail.h"
#include "formats/flink/java_io.h"
#include "formats/flink/serializer_snapshot.h"
#include "formats/json_text.h"

namespace cairn::detail::flink {
namespace {

constexpr std::int32_t kKeyedHeaderVersion = 6;
// Version 6 only adds a compression flag, and Flink before 1.18 cannot read it.
constexpr std::int32_t kOperatorStreamVersion = 5;
constexpr std::int32_t kTopLevelSnapshotVersion = 2;

enum class BackendStateType : std::uint8_t { key_value = 0, list = 1, broadcast = 2, queue = 3 };

using Pairs = std::vector<std::pair<std::string_view, std::string>>;

void write_top_level(std::string_view snapshot, ByteWriter& out) {
  out.write(kTopLevelSnapshotVersion);
  out.write_bytes(snapshot);
}

void write_state(std::string_view name, BackendStateType type, const Pairs& options,
                 const Pairs& serializers, ByteWriter& out) {
  write_utf(name, out);
  out.write(static_cast<std::int32_t>(type));
  out.write_count(options.size());
  for (const auto& [key, value] : options) {
    write_utf(key, out);
    write_utf(value, out);
  }
  out.write_count(serializers.size());
  for (const auto& [role, snapshot] : serializers) {
    write_utf(role, out);
    write_top_level(snapshot, out);
  }
}

const char* kind_name(StateKind kind) {
  switch (kind) {
    case StateKind::value:
      return "VALUE";
    case StateKind::list:
      return "LIST";
    case StateKind::map:
      return "MAP";
    case StateKind::reducing:
      return "REDUCING";
    case StateKind::aggregating:
    case StateKind::folding:  // Flink has dropped folding state, and can open it as aggregating.
      return "AGGREGATING";
    case StateKind::operator_list:
      return "SPLIT_DISTRIBUTE";
    case StateKind::operator_union:
      return "UNION";
    case StateKind::broadcast:
      return "BROADCAST";
    case StateKind::queue:
      break;
  }
  return "";
}

void write_state(const StateInfo& state, ByteWriter& out) {
  Pairs serializers{{"VALUE_SERIALIZER", value_serializer_snapshot(state)}};
  const Pairs distribution{{"OPERATOR_STATE_DISTRIBUTION_MODE", kind_name(state.kind)}};
  if (state.kind == StateKind::queue) {
    write_state(state.name, BackendStateType::queue, {}, serializers, out);
  } else if (is_keyed(state.kind)) {
    serializers.emplace_back("NAMESPACE_SERIALIZER", serializer_snapshot(state.namespace_type));
    write_state(state.name, BackendStateType::key_value,
                {{"KEYED_STATE_TYPE", kind_name(state.kind)}}, serializers, out);
  } else if (state.kind == StateKind::broadcast) {
    serializers.emplace_back("KEY_SERIALIZER", serializer_snapshot(state.map_key_type));
    write_state(state.name, BackendStateType::broadcast, distribution, serializers, out);
  } else {
    write_state(state.name, BackendStateType::list, distribution, serializers, out);
  }
}

Distribution distribution_of(StateKind kind) {
  if (kind == StateKind::broadcast) {
    return Distribution::broadcast;
  }
  return kind == StateKind::operator_union ? Distribution::united : Distribution::split;
}

}  // namespace

std::string keyed_header(const Type& key_type, std::span<const StateInfo> states, bool compressed) {
  ByteWriter out;
  out.write(kKeyedHeaderVersion);
  out.write(compressed);
  write_top_level(serializer_snapshot(key_type), out);
  out.write(static_cast<std::uint16_t>(states.size()));
  for (const StateInfo& state : states) {
    write_state(state, out);
  }
  return std::string(out.view());
}

OperatorStateStream operator_state_stream(std::span<const OperatorState> states) {
  ByteWriter out;
  out.write(kOperatorStreamVersion);
  for (const bool broadcasts : {false, true}) {
    ByteWriter section;
    std::uint16_t count = 0;
    for (const OperatorState& state : states) {
      if ((state.info.kind == StateKind::broadcast) == broadcasts) {
        write_state(state.info, section);
        ++count;
      }
    }
    out.write(count);
    out.write_bytes(section.view());
  }
  std::vector<OperatorStatePart> parts;
  for (const OperatorState& state : states) {
    parts.push_back({state.info.name, distribution_of(state.info.kind)});
    for (const std::string& element : *state.elements) {
      parts.back().offsets.push_back(out.size());
      out.write_bytes(element);
    }
  }
  return {std::string(out.view()), std::move(parts)};
}

Elements read_elements(std::string_view stream, std::span<const OperatorStatePart> parts,
                       std::string_view name) {
  Elements elements;
  std::uint64_t end = stream.size();
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    for (auto offset = part->offsets.rbegin(); offset != part->offsets.rend(); ++offset) {
      if (*offset > end) {
        fail(ErrorKind::damaged, "the offsets of state {} are out of order", quote(part->name));
      }
      if (part->name == name) {
        elements.emplace_back(stream.substr(*offset, end - *offset));
      }
      end = *offset;
    }
    if (part->name == name) {
      return {elements.rbegin(), elements.rend()};
    }
  }
  fail(ErrorKind::damaged, "operator state {} is missing", quote(name));
}

}  // namespace cairn::detail::flink
