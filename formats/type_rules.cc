#include "formats/type_rules.h"

#include <algorithm>

#include "cairn/bytes.h"
#include "cairn/container_codecs.h"
#include "formats/protobuf_schema.h"

namespace cairn::detail {
namespace {

bool has_right_children(const Type& type) {
  const std::size_t count = type.children.size();
  switch (type.kind) {
    case TypeKind::optional:
    case TypeKind::list:
      return count == 1;
    case TypeKind::map:
    case TypeKind::timer:
      return count == 2;
    case TypeKind::tuple:
    case TypeKind::structure:
      return count >= 1 && count <= kMaxFields;
    default:
      return count == 0;
  }
}

std::optional<std::string_view> find_flaw_at(const Type& type, std::size_t depth) {
  if (depth > kMaxTypeDepth) {
    return "it is nested too deeply";
  }
  if (!has_right_children(type)) {
    return "it has the wrong number of children";
  }
  if (type.field_names.size() != (type.kind == TypeKind::structure ? type.children.size() : 0)) {
    return "it has the wrong number of field names";
  }
  for (const Type& child : type.children) {
    if (const auto flaw = find_flaw_at(child, depth + 1)) {
      return flaw;
    }
  }
  return std::nullopt;
}

bool is_delimited(const Type& type) {
  return (type.kind != TypeKind::opaque || type.fixed_bytes > 0) &&
         std::ranges::all_of(type.children, is_delimited);
}

void skip(const Type& type, ByteReader& in);

void skip_nullable(const Type& type, ByteReader& in) {
  if (!in.read<bool>()) {
    skip(type, in);
  }
}

void skip(const Type& type, ByteReader& in) {
  switch (type.kind) {
    case TypeKind::string:
      for (std::uint32_t left = in.read_varint(); left > 1; --left) {
        in.read_varint();
      }
      return;
    case TypeKind::bytes:
    case TypeKind::protobuf:
    case TypeKind::custom:
      in.read_blob();
      return;
    case TypeKind::optional:
      skip_nullable(type.children[0], in);
      return;
    case TypeKind::list:
    case TypeKind::map:
      for (std::size_t left = in.read_count(); left > 0; --left) {
        skip(type.children[0], in);
        if (type.kind == TypeKind::map) {
          skip_nullable(type.children[1], in);
        }
      }
      return;
    case TypeKind::timer:
      in.read<std::int64_t>();
      [[fallthrough]];
    case TypeKind::tuple:
    case TypeKind::structure:
      for (const Type& child : type.children) {
        skip(child, in);
      }
      return;
    default:
      in.read_bytes(fixed_length(type).value_or(0));
  }
}

}  // namespace

std::optional<std::string_view> find_flaw(const Type& type) { return find_flaw_at(type, 1); }

std::optional<std::size_t> fixed_length(const Type& type) {
  switch (type.kind) {
    case TypeKind::none:
    case TypeKind::boolean:
    case TypeKind::int8:
    case TypeKind::uint8:
      return 1;
    case TypeKind::int16:
    case TypeKind::uint16:
      return 2;
    case TypeKind::int32:
    case TypeKind::uint32:
    case TypeKind::float32:
      return 4;
    case TypeKind::int64:
    case TypeKind::uint64:
    case TypeKind::float64:
      return 8;
    case TypeKind::time_window:
      return 16;
    case TypeKind::opaque:
      return type.fixed_bytes > 0 ? std::optional<std::size_t>(type.fixed_bytes) : std::nullopt;
    case TypeKind::tuple:
    case TypeKind::structure: {
      std::size_t total = 0;
      for (const Type& child : type.children) {
        const auto length = fixed_length(child);
        // To Flink, a void field makes a tuple variable, and the key layout must agree with it.
        if (!length || child.kind == TypeKind::none) {
          return std::nullopt;
        }
        total += *length;
      }
      return total;
    }
    default:
      return std::nullopt;
  }
}

Measure measure_of(const Type& type) {
  if (const auto length = fixed_length(type)) {
    return [length = *length](std::string_view /*bytes*/) { return length; };
  }
  if (!is_delimited(type)) {
    return {};
  }
  return [type](std::string_view bytes) {
    ByteReader in(bytes);
    skip(type, in);
    return bytes.size() - in.rest().size();
  };
}

bool can_read_as(const Type& stored, const Type& requested) {
  const auto same_child = [](const Type& a, const Type& b) { return can_read_as(a, b); };
  return stored.kind == requested.kind && stored.name == requested.name &&
         stored.version == requested.version && stored.fixed_bytes == requested.fixed_bytes &&
         stored.field_names == requested.field_names &&
         std::ranges::equal(stored.children, requested.children, same_child) &&
         (stored.kind != TypeKind::protobuf || shared_fields_agree(stored, requested));
}

bool can_read_as(const StateInfo& stored, const StateInfo& requested) {
  return stored.kind == requested.kind && stored.ttl.has_value() == requested.ttl.has_value() &&
         can_read_as(stored.namespace_type, requested.namespace_type) &&
         can_read_as(stored.map_key_type, requested.map_key_type) &&
         can_read_as(stored.value_type, requested.value_type);
}

}  // namespace cairn::detail
