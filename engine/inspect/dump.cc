#include <algorithm>

#include "cairn/inspect.h"
#include "engine/snapshot/entry_splitter.h"
#include "engine/snapshot/snapshot_data.h"
#include "formats/fail.h"
#include "formats/json_decoder.h"
#include "formats/json_text.h"

namespace cairn {
namespace detail {
namespace {

using TakeRow = std::function<void(std::string_view)>;

/// Writes the rows of one state.
class RowWriter {
 public:
  RowWriter(const OperatorInfo& op, const StateInfo& state, const DumpOptions& options,
            const TakeRow& take_row)
      : state_(state),
        options_(options),
        take_row_(take_row),
        splitter_(op, state),
        key_(op.key_type),
        namespace_(namespace_type_of(state)),
        map_key_(state.map_key_type),
        value_(state.value_type),
        start_(fmt::format(R"({{"uid":{},"state":{},"kind":"{}","key_group":)", quote(op.name),
                           quote(state.name), to_string(state.kind))) {}

  void write_keyed(KeyGroup group, const Entry& entry) {
    start_row(std::to_string(group));
    if (!splitter_.can_split_keys()) {
      if (options_.key) {
        return;
      }
      write_hex("key", splitter_.without_prefix(entry.key));
      row_ += R"(,"namespace":null)";
    } else if (!write_key(splitter_.split_key(entry.key))) {
      return;
    }
    write_stored_value(entry.value);
    end_row();
  }

  void write_unkeyed(std::string_view element) {
    const auto start_unkeyed_row = [&] { start_row(R"(null,"key":null,"namespace":null)"); };
    const Measure measure_key = measure_of(state_.map_key_type);
    if (state_.kind != StateKind::broadcast || !measure_key || !splitter_.measure_value()) {
      start_unkeyed_row();
      write_field("value", value_, element);
      end_row();
      return;
    }
    ByteReader in(element);
    for (std::size_t left = in.read_count(); left > 0; --left) {
      start_unkeyed_row();
      write_field("map_key", map_key_, in.read_bytes(measure_key(in.rest())));
      write_field("value", value_, in.read_bytes(splitter_.measure_value()(in.rest())));
      end_row();
    }
  }

 private:
  void start_row(std::string_view group) {
    row_.assign(start_).append(group);
    hex_fields_.clear();
  }

  void end_row() { take_row_(row_.append(hex_fields_).append("}")); }

  /// False if it is not the key that was asked for.
  bool write_key(const EntrySplitter::Key& key) {
    const std::size_t key_start = row_.size() + std::string_view(R"(,"key":)").size();
    write_field("key", key_, key.parts.key);
    const std::string_view shown = std::string_view(row_).substr(key_start);
    if (options_.key && shown != *options_.key && shown != quote(*options_.key)) {
      return false;
    }
    write_field("namespace", namespace_, key.parts.name_space);
    if (state_.kind == StateKind::map) {
      write_field("map_key", map_key_, key.parts.map_key);
    }
    if (key.time) {
      row_.append(R"(,"timestamp":)").append(std::to_string(*key.time));
    }
    return true;
  }

  void write_stored_value(std::string_view stored) {
    const std::size_t start = row_.size();
    const bool list = state_.kind == StateKind::list;
    row_ += list ? R"(,"value":[)" : R"(,"value":)";
    bool decoded = splitter_.can_split_values();
    std::string_view separator;
    if (decoded) {
      splitter_.for_each_value(stored, [&](const EntrySplitter::Value& value) {
        row_ += std::exchange(separator, ",");
        decoded = decoded && append_value(value);
      });
    }
    row_ += list ? "]" : "";
    if (!decoded) {
      row_.resize(start);
      write_hex("value", stored.substr(state_.kind == StateKind::map ? 1 : 0));
    }
  }

  bool append_value(const EntrySplitter::Value& value) {
    if (!value.bytes) {
      row_ += "null";
      return true;
    }
    if (value.stamp) {
      row_ += fmt::format(R"({{"ttl_timestamp":{},"value":)", *value.stamp);
    }
    const bool decoded = append_decoded(value_, *value.bytes);
    row_ += value.stamp ? "}" : "";
    return decoded;
  }

  bool append_decoded(const JsonDecoder& decoder, std::string_view bytes) {
    try {
      ByteReader in(bytes);
      return decoder.decode(in, row_) && in.rest().empty();
    } catch (const Error&) {
      return false;  // a host stored bytes that its type does not describe
    }
  }

  void write_field(std::string_view name, const JsonDecoder& decoder, std::string_view bytes) {
    const std::size_t start = row_.size();
    row_.append(",\"").append(name).append("\":");
    if (!append_decoded(decoder, bytes)) {
      row_.resize(start);
      write_hex(name, bytes);
    }
  }

  void write_hex(std::string_view name, std::string_view bytes) {
    row_ += fmt::format(R"(,"{}":null)", name);
    hex_fields_.insert(0, fmt::format(R"(,"{}_hex":"{}")", name, to_hex(bytes)));
  }

  const StateInfo& state_;
  const DumpOptions& options_;
  const TakeRow& take_row_;
  const EntrySplitter splitter_;
  const JsonDecoder key_;
  const JsonDecoder namespace_;
  const JsonDecoder map_key_;
  const JsonDecoder value_;
  const std::string start_;
  std::string row_;
  std::string hex_fields_;
};

void dump_unkeyed(std::span<const Part> parts, const StateInfo& state, RowWriter& rows) {
  for (const Part& part : parts) {
    const auto& states = part.subtask.operator_states;
    const auto own = std::ranges::find(states, state.name,
                                       [](const OperatorState& each) { return each.info.name; });
    if (own == states.end()) {
      continue;
    }
    for (const std::string& element : *own->elements) {
      rows.write_unkeyed(element);
    }
    if (state.kind == StateKind::broadcast) {
      return;  // the others have copies
    }
  }
}

void dump_operator(const Snapshot& snapshot, const OperatorInfo& op, const DumpOptions& options,
                   const TakeRow& take_row) {
  std::vector<RowWriter> rows;
  rows.reserve(op.states.size());
  std::optional<std::size_t> only_keyed;
  for (const StateInfo& state : op.states) {
    RowWriter& own = rows.emplace_back(op, state, options, take_row);
    if (options.state && state.name != *options.state) {
      continue;
    }
    if (is_keyed(state.kind)) {
      only_keyed = rows.size() - 1;
    } else if (!options.key) {
      dump_unkeyed(snapshot.data().parts_of(op.name), state, own);
    }
  }
  if (!only_keyed) {
    return;
  }
  for_each_group(snapshot, op, {0, op.partitioning.max_parallelism()},
                 options.state ? only_keyed : std::nullopt,
                 [&](KeyGroup group, const std::unique_ptr<Cursor>& entries) {
                   while (const auto entry = entries->next()) {
                     rows[entry->state].write_keyed(group, *entry);
                   }
                 });
}

void require_state(std::span<const OperatorInfo> operators, const std::string& name) {
  std::string names;
  for (const OperatorInfo& op : operators) {
    for (const StateInfo& state : op.states) {
      if (state.name == name) {
        return;
      }
      names += (names.empty() ? "" : ", ") + quote(state.name);
    }
  }
  fail(ErrorKind::not_found, "there is no state {}; there are: {}", quote(name),
       names.empty() ? "none" : names);
}

}  // namespace
}  // namespace detail

void dump(const Snapshot& snapshot, const DumpOptions& options,
          const std::function<void(std::string_view row)>& take_row) {
  std::span<const OperatorInfo> operators = snapshot.info().operators;
  if (options.operator_name) {
    operators = {&snapshot.find_operator(*options.operator_name), 1};
  }
  if (options.state) {
    detail::require_state(operators, *options.state);
  }
  for (const OperatorInfo& op : operators) {
    detail::dump_operator(snapshot, op, options, take_row);
  }
}

}  // namespace cairn
