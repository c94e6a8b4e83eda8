#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "cairn/bytes.h"

namespace cairn::detail {

/// A copy of some consecutive entries of a map, to be taken one by one.
class EntryBatch {
 public:
  /// Empties the batch, and lets it take up to `limit` entries.
  void reset(std::size_t limit) {
    bytes_.clear();
    taken_bytes_ = 0;
    room_ = limit;
    last_ = false;
  }

  /// Says whether there is room for more.
  bool add(std::string_view key, std::string_view value) {
    bytes_.write_blob(key);
    bytes_.write_blob(value);
    return --room_ > 0 && bytes_.size() < kFullBytes;
  }

  /// Says that the map has no entries after these.
  void mark_last() { last_ = true; }
  [[nodiscard]] bool is_last() const { return last_; }

  [[nodiscard]] bool empty() const { return taken_bytes_ == bytes_.size(); }

  /// The next key and value, valid until `reset`.
  std::pair<std::string_view, std::string_view> take() {
    ByteReader in(bytes_.view().substr(taken_bytes_));
    const std::string_view key = in.read_blob();
    const std::string_view value = in.read_blob();
    taken_bytes_ = bytes_.size() - in.rest().size();
    return {key, value};
  }

 private:
  static constexpr std::size_t kFullBytes = std::size_t{64} << 10;

  ByteWriter bytes_;
  std::size_t taken_bytes_ = 0;
  std::size_t room_ = 0;
  bool last_ = false;
};

}  // namespace cairn::detail
