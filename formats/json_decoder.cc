#include "formats/json_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cairn/codec.h"
#include "formats/json_text.h"
#include "formats/protobuf_schema.h"

namespace cairn::detail {
namespace {

template <typename T>
bool decode_number(ByteReader& in, std::string& out) {
  if constexpr (std::integral<T>) {
    out += std::to_string(in.read<T>());
  } else {
    append_json_number(Codec<T>::decode(in), out);
  }
  return true;
}

void append_joined(char open, const std::vector<std::string>& items, char close, std::string& out) {
  out += open;
  for (const std::string& item : items) {
    out += &item == items.data() ? "" : ",";
    out += item;
  }
  out += close;
}

}  // namespace

JsonDecoder::JsonDecoder(const Type& type)
    : kind_(type.kind),
      children_(type.children.begin(), type.children.end()),
      field_names_(type.field_names),
      schema_(kind_ == TypeKind::protobuf ? std::make_shared<ProtobufSchema>(type) : nullptr) {}

bool JsonDecoder::decode(ByteReader& in, std::string& out) const {
  switch (kind_) {
    case TypeKind::none:
      in.read_bytes(1);
      out += "null";
      return true;
    case TypeKind::boolean:
      out += in.read<bool>() ? "true" : "false";
      return true;
    case TypeKind::int8:
      return decode_number<std::int8_t>(in, out);
    case TypeKind::int16:
      return decode_number<std::int16_t>(in, out);
    case TypeKind::int32:
      return decode_number<std::int32_t>(in, out);
    case TypeKind::int64:
      return decode_number<std::int64_t>(in, out);
    case TypeKind::uint8:
      return decode_number<std::uint8_t>(in, out);
    case TypeKind::uint16:
      return decode_number<std::uint16_t>(in, out);
    case TypeKind::uint32:
      return decode_number<std::uint32_t>(in, out);
    case TypeKind::uint64:
      return decode_number<std::uint64_t>(in, out);
    case TypeKind::float32:
      return decode_number<float>(in, out);
    case TypeKind::float64:
      return decode_number<double>(in, out);
    case TypeKind::string:
      append_json_string(in.read_string(), out);
      return true;
    case TypeKind::bytes:
      out += '"' + to_hex(in.read_blob()) + '"';
      return true;
    case TypeKind::time_window: {
      const TimeWindow window = Codec<TimeWindow>::decode(in);
      out += fmt::format(R"({{"start":{},"end":{}}})", window.start, window.end);
      return true;
    }
    case TypeKind::optional:
      return children_[0].decode_nullable(in, out);
    case TypeKind::tuple:
    case TypeKind::structure:
      return decode_fields(in, out);
    case TypeKind::list:
    case TypeKind::map:
      return decode_collection(in, out);
    case TypeKind::protobuf: {
      const auto json = schema_->to_json(in.read_blob());
      out += json.value_or("");
      return json.has_value();
    }
    case TypeKind::timer:
    case TypeKind::custom:
    case TypeKind::opaque:
      break;
  }
  return false;
}

bool JsonDecoder::decode_nullable(ByteReader& in, std::string& out) const {
  if (in.read<bool>()) {
    out += "null";
    return true;
  }
  return decode(in, out);
}

bool JsonDecoder::decode_fields(ByteReader& in, std::string& out) const {
  const bool named = kind_ == TypeKind::structure;
  std::vector<std::string> fields;
  for (std::size_t i = 0; i < children_.size(); ++i) {
    if (!children_[i].decode(in, fields.emplace_back(named ? quote(field_names_[i]) + ':' : ""))) {
      return false;
    }
  }
  if (named) {
    std::ranges::sort(fields);
  }
  append_joined(named ? '{' : '[', fields, named ? '}' : ']', out);
  return true;
}

bool JsonDecoder::decode_collection(ByteReader& in, std::string& out) const {
  const bool is_map = kind_ == TypeKind::map;
  std::vector<std::string> items;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    std::string& item = items.emplace_back(is_map ? "[" : "");
    if (!children_[0].decode(in, item)) {
      return false;
    }
    if (is_map) {
      item += ',';
      if (!children_[1].decode_nullable(in, item)) {
        return false;
      }
      item += ']';
    }
  }
  if (is_map) {
    std::ranges::sort(items);
  }
  append_joined('[', items, ']', out);
  return true;
}

}  // namespace cairn::detail
