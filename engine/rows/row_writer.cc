#include "engine/rows/row_writer.h"

#include <fmt/format.h>

#include <array>

#include "formats/encoding/scalars.h"
#include "formats/flink/java_io.h"

namespace cairn::detail {
namespace {

/// In the order in which their hex forms end a row.
enum RowField : std::uint8_t { kValueField, kKeyField, kNamespaceField, kMapKeyField };
constexpr std::array<std::string_view, 4> kFieldStarts = {R"(,"value":)", R"(,"key":)",
                                                          R"(,"namespace":)", R"(,"map_key":)"};
constexpr std::array<std::string_view, 4> kHexStarts = {
    R"(,"value_hex":)", R"(,"key_hex":)", R"(,"namespace_hex":)", R"(,"map_key_hex":)"};

}  // namespace

/// Adds fields to a row. Those whose JSON does not determine their bytes get the bytes as well.
class RowWriter::Fields {
 public:
  explicit Fields(JsonText& out) : out_(out) {}

  template <RowField kField>
  void add(const Encoding& encoding, std::string_view bytes, bool null_is_taken = false) {
    out_.raw(kFieldStarts[kField]);
    out_.lossy = false;
    if (!encoding.try_to_json(bytes, out_)) {
      out_.raw("null");
      out_.lossy = true;
    }
    if (out_.lossy || (null_is_taken && out_.view().ends_with("null"))) {
      in_hex_[kField] = bytes;
    }
  }

  void add_null(RowField field) {
    out_.raw(kFieldStarts.at(field));
    out_.raw("null");
  }

  void end_row() {
    for (std::size_t field = 0; field < in_hex_.size(); ++field) {
      if (in_hex_[field]) {
        out_.raw(kHexStarts[field]);
        out_.hex(*in_hex_[field]);
      }
    }
    out_.raw("}\n");
  }

 private:
  JsonText& out_;
  std::array<std::optional<std::string_view>, 4> in_hex_;
};

RowWriter::RowWriter(std::string_view uid, const OperatorInfo& op, const StateInfo& state)
    : splitter(op, state),
      kind_(state.kind),
      start_(fmt::format(R"({{"uid":{},"state":{},"kind":"{}","key_group":)", quote(uid),
                         quote(state.name), to_string(state.kind))) {}

void RowWriter::write_keyed(KeyGroup group, std::string_view key, std::string_view value,
                            JsonText& out) const {
  const auto [parts, time] = splitter.split_key(key);
  out.raw(start_);
  out.number(group);
  Fields fields(out);
  fields.add<kKeyField>(*splitter.key, parts.key);
  splitter.finds_key() ? fields.add<kNamespaceField>(*splitter.name_space, parts.name_space)
                       : fields.add_null(kNamespaceField);
  if (kind_ == StateKind::map) {
    splitter.finds_all_parts() ? fields.add<kMapKeyField>(*splitter.map_key, parts.map_key)
                               : fields.add_null(kMapKeyField);
  }
  if (time) {
    out.raw(R"(,"timestamp":)");
    out.number(*time);
  }
  write_value(value, fields);
  fields.end_row();
}

void RowWriter::write_value(std::string_view stored, Fields& fields) const {
  if (kind_ != StateKind::map) {
    fields.add<kValueField>(*splitter.stored_value, stored);
  } else if (stored.starts_with(kNotNull)) {
    fields.add<kValueField>(*splitter.stored_value, stored.substr(1), /*null_is_taken=*/true);
  } else {
    fields.add_null(kValueField);
  }
}

std::string RowWriter::value_fields(std::string_view stored) const {
  JsonText text;
  Fields fields(text);
  write_value(stored, fields);
  fields.end_row();
  return text.take(0);
}

void RowWriter::write_unkeyed(std::string_view element, JsonText& out) const {
  const auto write_row = [&](std::optional<std::string_view> map_key, std::string_view value) {
    out.raw(start_);
    out.raw(R"(null,"key":null,"namespace":null)");
    Fields fields(out);
    if (map_key) {
      fields.add<kMapKeyField>(*splitter.map_key, *map_key);
    }
    fields.add<kValueField>(
        kind_ == StateKind::broadcast && !map_key ? *opaque_encoding() : *splitter.value, value);
    fields.end_row();
  };
  if (kind_ != StateKind::broadcast || !splitter.map_key->traits.delimited ||
      !splitter.value->traits.delimited) {
    write_row(std::nullopt, element);
    return;
  }
  for (const auto& [key, value] : broadcast_entries(splitter, element)) {
    write_row(key, value);
  }
}

std::vector<std::pair<std::string_view, std::string_view>> broadcast_entries(
    const EntrySplitter& splitter, std::string_view element) {
  ByteReader in(element);
  auto entries = flink::read_list(in, [&](ByteReader& from) {
    return std::pair{splitter.map_key->take(from), splitter.value->take(from)};
  });
  in.expect_end();
  return entries;
}

}  // namespace cairn::detail
