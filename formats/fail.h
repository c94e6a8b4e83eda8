#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "cairn/error.h"

namespace cairn::detail {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `context` in front of the message of any Error that it raises.
template <typename Action>
decltype(auto) with_context(std::string_view context, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", context, error.what());
  }
}

}  // namespace cairn::detail
