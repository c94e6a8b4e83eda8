#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "cairn/raw_state.h"

namespace cairn::columnar::detail {

/// The results of a group-by for single batches, which have not yet been combined with the stored
/// ones. Adding one is an append to a buffer. They are later taken in the order of their stored
/// keys, so that neighbours share the blocks that are read from the disk.
class PartialGroups {
 public:
  struct Partial {
    RawKey key;
    std::string_view value;
  };

  PartialGroups() = default;
  PartialGroups(const PartialGroups&) = delete;
  PartialGroups& operator=(const PartialGroups&) = delete;
  ~PartialGroups() { clear(); }

  void add(RawKey key, std::string_view value);

  // These two settle what has been added since either was last called.
  void keep();
  void roll_back();

  /// Visits the partial results of each key group, sorted by key. Those of one key are in the order
  /// in which they were added.
  void for_each_key_group(const std::function<void(std::span<const Partial>)>& visit) const;

  void clear();

  /// The bytes that all objects of this class have kept. One limit for all bounds the memory
  /// whatever the number of partitions.
  static std::size_t bytes_in_process();

 private:
  struct Buffer {
    ByteWriter bytes;
    std::size_t kept = 0;
  };

  std::vector<Buffer> by_key_group_;
};

}  // namespace cairn::columnar::detail
