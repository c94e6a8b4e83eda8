#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

// The test program has its own versions of the C library's file functions, which RocksDB's shared
// library calls too. So both it and Cairn run unchanged on whatever a test puts underneath.

namespace cairn::test {

struct SystemCall {
  enum class Kind : std::uint8_t { open, create, read, write, sync, link, rename, remove };

  Kind kind = Kind::open;
  std::filesystem::path path;  ///< For a link or a rename, the new one.
  int descriptor = -1;         ///< For a read, a write or a sync.
  std::size_t bytes = 0;
  /// Makes the real call, for at most so many bytes.
  std::function<ssize_t(std::size_t bytes)> perform = {};
};

/// Returns what the call does, and sets errno. Its own calls are not intercepted.
using CallHandler = std::function<ssize_t(const SystemCall&)>;

/// Hands all calls for paths below `root`, of any thread, to `handler`.
void intercept_system_calls(const std::filesystem::path& root, CallHandler handler);
void stop_intercepting();

/// While one exists, the calls of its thread are not intercepted.
class DirectCalls {
 public:
  DirectCalls();
  DirectCalls(const DirectCalls&) = delete;
  DirectCalls& operator=(const DirectCalls&) = delete;
  ~DirectCalls();

 private:
  bool before_;
};

}  // namespace cairn::test
