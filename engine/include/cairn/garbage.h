#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cairn/storage.h"

namespace cairn {

struct GarbageOptions {
  bool dry_run = false;

  /// A writer's unfinished files cannot be told from its abandoned ones, so they are left until
  /// another has taken over. This does that, and so fences a writer that is still running.
  bool take_over = false;
};

struct GarbageReport {
  struct File {
    std::string path;
    std::uint64_t bytes = 0;
  };

  std::vector<File> deleted = {};  ///< In a dry run, what would be.
  std::vector<File> left = {};     ///< No checkpoint needs them, but the latest writer may.
};

/// Deletes the files in one of Cairn's checkpoint directories that no checkpoint needs. It is safe
/// beside a running writer, touches only files that Cairn named, and deletes nothing while a
/// manifest is damaged.
GarbageReport collect_garbage(const Location& directory, const GarbageOptions& options = {});

}  // namespace cairn
