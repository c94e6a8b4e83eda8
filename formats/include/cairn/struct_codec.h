#pragma once

#include <string_view>
#include <tuple>
#include <type_traits>

#include "cairn/container_codecs.h"

/// Makes a struct storable. Put it inside the struct, after the fields, and name those to store:
///
///     struct Session {
///       std::string user;
///       std::int64_t clicks = 0;
///       CAIRN_STRUCT(user, clicks)
///     };
///
/// The struct must be default-constructible. The names and types of the fields are stored, so
/// that a change to either is caught. Flink sees a tuple of the fields.
#define CAIRN_STRUCT(...)                                                        \
  static constexpr std::string_view cairn_field_names() { return #__VA_ARGS__; } \
  auto cairn_fields() { return std::tie(__VA_ARGS__); }                          \
  auto cairn_fields() const { return std::tie(__VA_ARGS__); }

namespace cairn {

namespace detail {

/// Gives the fields of a tuple type the names in a comma-separated list.
Type name_fields(Type tuple, std::string_view names);

template <typename References>
struct FieldsCodec;

template <typename... Fields>
struct CheckedFields {
  static_assert((Storable<Fields> && ...),
                "a field in CAIRN_STRUCT needs its own CAIRN_STRUCT, or a CustomCodec");
  using Codec = TupleCodec<std::tuple<Fields...>, Fields...>;
};

template <typename... Fields>
struct FieldsCodec<std::tuple<Fields&...>> : CheckedFields<Fields...>::Codec {};

}  // namespace detail

template <typename T>
  requires requires { T::cairn_field_names(); }
struct Codec<T> {
  using Fields = detail::FieldsCodec<decltype(std::declval<T&>().cairn_fields())>;

  static constexpr bool kDeterministic = Fields::kDeterministic;
  static Type type() { return detail::name_fields(Fields::type(), T::cairn_field_names()); }
  static void encode(const T& value, ByteWriter& out) { Fields::encode(value.cairn_fields(), out); }
  static T decode(ByteReader& in) {
    T value{};
    value.cairn_fields() = Fields::decode(in);
    return value;
  }
  static std::uint32_t hash(const T& value)
    requires requires { Fields::hash(value.cairn_fields()); }
  {
    return Fields::hash(value.cairn_fields());
  }
};

}  // namespace cairn
