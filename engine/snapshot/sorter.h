#pragma once

#include <filesystem>

#include "engine/snapshot/keyed_source.h"
#include "engine/storage/scratch_directory.h"
#include "engine/support/mapped_memory.h"

namespace cairn::detail {

/// An external merge sort of entries by partition, state and key, in bounded memory.
///
/// Entries are gathered in memory. When the memory is full, they are sorted and spilled to a
/// scratch file as one run. Reading a partition merges that partition's range of every run. Entries
/// with equal keys keep the order in which they were added.
///
/// Threads: one thread calls `add` and `finish`. After that, any thread may call `read`. A Sorter
/// must be owned by a shared_ptr, which its cursors share.
class Sorter : public std::enable_shared_from_this<Sorter> {
 public:
  /// What to give of entries with equal keys.
  enum class Repeats : std::uint8_t { last_only, all_in_order };

  /// The memory of all the sorters that one piece of work runs at once.
  static constexpr std::size_t kTotalBytes = std::size_t{64} << 20;

  /// An empty `scratch_parent` means the system's temporary directory.
  Sorter(std::filesystem::path scratch_parent, std::size_t memory_bytes,
         Repeats repeats = Repeats::last_only);

  /// A partition is below 2^48, and a state below 2^16.
  void add(std::uint64_t partition, const Entry& entry);
  void finish();

  [[nodiscard]] std::unique_ptr<Cursor> read(std::uint64_t partition) const;

 private:
  struct Item {
    std::uint64_t rank;       // the partition in the high bits, and the state in the low bits
    std::uint64_t key_start;  // the key's first eight bytes, which decide most comparisons
    std::size_t offset;       // in `records_`, and so also the order of adding
  };

  struct PartitionStart {
    std::uint64_t partition;
    std::uint64_t offset;  // in the scratch file
  };

  /// Where each partition of a run starts, and then a sentinel that gives the end of the run.
  using Run = std::vector<PartitionStart>;

  [[nodiscard]] Entry entry_of(const Item& item) const;
  void sort();
  void spill();

  const std::filesystem::path scratch_parent_;
  const std::size_t memory_bytes_;
  const Repeats repeats_;
  TransientVector<char> records_;
  TransientVector<Item> items_;
  std::optional<ScratchDirectory> scratch_;
  std::optional<File> file_;
  std::uint64_t spilled_bytes_ = 0;
  std::vector<Run> runs_;
};

/// Returns the same entries, sorted. Of entries with equal keys the last counts, as in Flink.
std::unique_ptr<Cursor> sorted_cursor(std::unique_ptr<Cursor> entries,
                                      const std::filesystem::path& scratch_parent,
                                      std::size_t memory_bytes);

/// Sorts the entries if the selection prefers that.
std::unique_ptr<Cursor> sorted_if_wanted(std::unique_ptr<Cursor> entries,
                                         const Selection& selection);

}  // namespace cairn::detail
