#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>

namespace cairn::test {

/// What is left after a crash, besides that which was synced. POSIX allows each of these.
enum class Survivors : std::uint8_t {
  nothing,
  everything,  ///< Only the process died.
  deletions,
  names,  ///< New directory entries, but not the data of their files.
  some,   ///< Each entry or not, and each file up to some byte, at random.
};

/// Files by relative path. A directory has no bytes.
using DiskImage = std::map<std::string, std::optional<std::string>>;

void write_image(const DiskImage& image, const std::filesystem::path& root);

/// Knows what has been synced of a tree that starts empty. Syncing a file does not sync its name,
/// and syncing a directory syncs only its own entries. The caller keeps the tree still.
class Durability {
 public:
  explicit Durability(std::filesystem::path root) : root_(std::move(root)) {}

  /// A file or directory is new, though its inode number may not be.
  void note_created(const std::filesystem::path& path);
  void note_synced(int descriptor);
  /// As on Linux, a file's unsynced bytes are then never written, whatever later syncs report.
  void note_failed_sync(int descriptor);

  /// The tree after a crash now, without the folder `work`.
  DiskImage after_crash(Survivors survivors, std::mt19937_64& random);

 private:
  struct Node;
  using Entries = std::map<std::string, std::shared_ptr<Node>>;

  struct Node {
    bool is_directory = false;
    bool lost_writes = false;
    std::string synced_bytes = {};
    Entries synced_entries = {};
  };

  struct Crash {
    Survivors survivors;
    std::mt19937_64& random;
    DiskImage image = {};
  };

  std::shared_ptr<Node> node_at(const std::filesystem::path& path);
  Entries entries_in(const std::filesystem::path& directory);
  /// `exists` says whether the node is still at that path.
  void add_node(const Node& node, const std::filesystem::path& relative, bool exists, Crash& crash);

  const std::filesystem::path root_;
  std::map<ino_t, std::shared_ptr<Node>> nodes_;
};

}  // namespace cairn::test
