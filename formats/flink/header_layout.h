#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// Constants of the headers of Flink's streams that both reading and writing need.

namespace cairn::detail::flink {

inline constexpr std::int32_t kKeyedHeaderVersion = 6;

/// Version 6 only adds a compression flag, and Flink before 1.18 cannot read it.
inline constexpr std::int32_t kOperatorStreamVersion = 5;

enum class BackendStateType : std::uint8_t {
  key_value = 0,
  list = 1,
  broadcast = 2,
  queue = 3,
  asynchronous = 4
};

inline constexpr std::string_view kKindOption = "KEYED_STATE_TYPE";
inline constexpr std::string_view kDistributionOption = "OPERATOR_STATE_DISTRIBUTION_MODE";

/// The values of those two options, by StateKind.
inline constexpr std::array<std::string_view, 10> kKindNames = {
    "VALUE", "LIST",     "MAP", "REDUCING", "AGGREGATING", "FOLDING", "", "SPLIT_DISTRIBUTE",
    "UNION", "BROADCAST"};

inline constexpr std::string_view kValueRole = "VALUE_SERIALIZER";
inline constexpr std::string_view kNamespaceRole = "NAMESPACE_SERIALIZER";
inline constexpr std::string_view kBroadcastKeyRole = "KEY_SERIALIZER";
inline constexpr std::string_view kMapKeyRole = "USER_KEY_SERIALIZER";

}  // namespace cairn::detail::flink
