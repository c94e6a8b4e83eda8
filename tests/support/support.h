// What nearly every test needs. It is precompiled.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "cairn/cairn.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace cairn::test {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Strings = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;

/// Checks that an action raises an Error of this kind, whose message holds `text`.
void check_fails(ErrorKind kind, std::string_view text, const std::function<void()>& action);

#define CHECK_FAILS(kind, text, ...)                                                          \
  do {                                                                                        \
    INFO(__FILE__ ":" << __LINE__ << ": " #__VA_ARGS__);                                      \
    ::cairn::test::check_fails(::cairn::ErrorKind::kind, text, [&] { (void)(__VA_ARGS__); }); \
  } while (false)

#define CHECK_CONTAINS(text, part)                     \
  do {                                                 \
    const std::string whole_text(text);                \
    CAPTURE(whole_text);                               \
    CHECK(whole_text.find(part) != std::string::npos); \
  } while (false)

/// The seed of a random test, which it prints: CAIRN_SEED, or else a fixed one.
std::uint64_t test_seed();

/// How many times longer than usual a random test should run: CAIRN_SCALE, or else 1.
std::size_t test_scale();

/// A size for the test suite, or the full one in a soak.
inline std::size_t sized(std::size_t quick, std::size_t full) {
  return test_scale() == 1 ? quick : full;
}

/// A tool that `tools/dev interop` has installed and named in the environment.
std::string installed(const char* variable);

/// The Error that an action raises, if any.
std::optional<Error> error_of(const std::function<void()>& action);

/// Polls for something that another thread brings about. False if it has not in two minutes.
bool eventually(const std::function<bool()>& condition);

std::string hex(std::string_view bytes);
Strings split(std::string_view text, char separator);

/// The lines of a text, without their breaks.
Strings lines_of(std::string_view text);

/// The rows of a fixture with tabs, after its header.
std::vector<Strings> read_table(std::string_view name);

/// The rows of `cairn dump`, sorted.
Strings rows_of(const Snapshot& snapshot, const DumpOptions& options = {});

template <typename T>
std::vector<T> sorted(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  return items;
}

template <typename T>
std::vector<T> collect(Stream<T> stream) {
  std::vector<T> items;
  for (T& item : stream) {
    items.push_back(std::move(item));
  }
  return items;
}

}  // namespace cairn::test
