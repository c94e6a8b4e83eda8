#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "tests/support/durability.h"
#include "tests/support/files.h"
#include "tests/support/system_calls.h"

namespace cairn::test {

enum class Fault : std::uint8_t {
  io_error,        ///< One call of any kind fails with EIO.
  read_error,      ///< One read does.
  sync_error,      ///< One sync does.
  short_write,     ///< One write takes half its bytes, and says so.
  disk_full,       ///< One call that needs space gets half, and all later ones ENOSPC.
  no_descriptors,  ///< One call that opens a file, and all later ones, fail with EMFILE.
  stall,           ///< One write or sync of a background thread waits.
};

/// A new directory whose calls can fail and whose power can be cut. Its syncs are only recorded,
/// which makes it fast. There can be one at a time. Thread-safe.
class TestDisk {
 public:
  struct Plan {
    Fault fault = Fault::io_error;
    std::size_t after = 0;       ///< How many of the calls that it could strike are let through.
    std::string path_part = {};  ///< It strikes only paths that hold this.
    std::chrono::milliseconds longest_stall = std::chrono::minutes(2);
  };

  TestDisk();
  TestDisk(const TestDisk&) = delete;
  TestDisk& operator=(const TestDisk&) = delete;
  ~TestDisk() { stop_intercepting(); }

  [[nodiscard]] const fs::path& path() const { return root_; }
  fs::path operator/(std::string_view name) const { return root_ / name; }

  void arm(Plan plan);
  /// Ends the fault, and returns how many calls it could have struck.
  std::size_t heal();
  /// The call that the fault has struck first.
  std::optional<SystemCall> struck();
  bool is_stalled();

  /// Is called after every call that may change what a crash leaves, while no other can.
  void observe(std::function<void(Durability&)> observer);
  DiskImage after_crash(Survivors survivors, std::mt19937_64& random);

 private:
  ssize_t handle(const SystemCall& call);
  [[nodiscard]] bool can_strike(const SystemCall& call) const;
  ssize_t strike(const SystemCall& call, std::unique_lock<std::mutex>& lock);
  ssize_t perform(const SystemCall& call, std::size_t bytes);

  const TempDir directory_;
  const fs::path root_ = fs::canonical(directory_.path());
  const std::thread::id test_thread_ = std::this_thread::get_id();

  std::mutex mutex_;
  std::condition_variable healed_;
  Durability durability_{root_};
  std::function<void(Durability&)> observer_;
  std::optional<Plan> plan_;
  std::size_t candidates_ = 0;
  std::optional<SystemCall> struck_;
  bool stalled_ = false;
};

}  // namespace cairn::test
