#pragma once

#include "cairn/storage.h"

namespace cairn::detail {

/// Stored bytes: a whole file, a part of one, or a part of metadata that is in memory. Bytes that
/// are missing are a `damaged` error that names the file. Thread-safe.
struct Region {
  /// Its place, for messages.
  [[nodiscard]] std::string name() const;

  [[nodiscard]] Region part(std::uint64_t from, std::uint64_t length) const;

  void read(std::uint64_t from, std::span<char> into) const;
  void read_chunks(const Storage::Append& take) const;
  [[nodiscard]] std::string read_all() const;

  /// Reads it, passing it on to `take` if there is one, and fails at the end with `damaged` unless
  /// it has this checksum.
  void read_checked(std::uint64_t checksum, const Storage::Append& take) const;

  /// Checks that the file is there and has the right size, without reading it.
  void check_size() const;

  /// Set for a whole local file, which can be linked to.
  [[nodiscard]] std::optional<std::filesystem::path> local_file() const;

  std::shared_ptr<Storage> storage = {};
  std::string path = {};
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  bool whole_file = true;
  std::shared_ptr<const std::string> memory = {};  ///< The file's bytes, if they have been read.
  std::string problem = {};                        ///< Why there is no storage.
};

/// Reads a region from front to back, through a buffer that its user takes bytes from.
class RegionReader {
 public:
  /// `compressed` means Snappy's framing format.
  explicit RegionReader(Region region, bool compressed = false,
                        std::size_t step_bytes = std::size_t{256} << 10)
      : region_(std::move(region)), compressed_(compressed), step_bytes_(step_bytes) {}

  /// What has been read and not yet taken. Remove from its front what you use.
  std::string_view& unused() { return plain_.unused; }

  /// Adds to `unused`, and so moves its bytes. False at the end of the region.
  bool refill();

 private:
  struct Window {
    /// Drops what has been used. Append to the result, then set `unused` to it.
    std::string& open() { return buffer.erase(0, buffer.size() - unused.size()); }

    std::string buffer;
    std::string_view unused;
  };

  bool read_more(Window& window);

  const Region region_;
  const bool compressed_;
  const std::size_t step_bytes_;
  std::uint64_t position_ = 0;
  Window framed_;
  Window plain_;
};

}  // namespace cairn::detail
