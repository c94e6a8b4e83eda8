#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "formats/manifest.h"

namespace cairn::detail {

/// Counts how many checkpoints, retained or in progress, need each stored file.
class FileLedger {
 public:
  void hold(const StoredFile& file) { ++holders_[file.path]; }

  /// Says whether that was the last holder, so that the file can be deleted.
  bool release(const StoredFile& file) {
    if (--holders_.at(file.path) > 0) {
      return false;
    }
    holders_.erase(file.path);
    if (const auto shared = shareable_.find(file.id);
        shared != shareable_.end() && shared->second == file.path) {
      shareable_.erase(shared);
    }
    return true;
  }

  [[nodiscard]] bool is_held(const std::string& path) const { return holders_.contains(path); }

  [[nodiscard]] std::vector<std::string> held_paths() const {
    std::vector<std::string> paths;
    paths.reserve(holders_.size());
    for (const auto& [path, holders] : holders_) {
      paths.push_back(path);
    }
    return paths;
  }

  /// Lets later checkpoints use a held file, instead of storing its content again.
  void allow_sharing(const StoredFile& file) { shareable_[file.id] = file.path; }

  [[nodiscard]] std::optional<std::string> shareable_path(const std::string& id) const {
    const auto found = shareable_.find(id);
    return found == shareable_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::map<std::string, std::size_t> holders_;    // by path
  std::map<std::string, std::string> shareable_;  // paths by id
};

}  // namespace cairn::detail
