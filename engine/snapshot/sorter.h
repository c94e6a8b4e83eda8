#pragma once

#include <filesystem>

#include "engine/snapshot/keyed_source.h"
#include "engine/storage/scratch_directory.h"

namespace cairn::detail {

/// Sorts entries by partition, state and key in bounded memory, spilling to a scratch file. One
/// thread adds and finishes; then any may read. It must be owned by a shared_ptr.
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
    std::uint64_t rank;       // partition, then state
    std::uint64_t key_start;  // decides most comparisons
    std::size_t offset;
  };

  /// Where each partition starts in the file, and after them where the run ends.
  using Run = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

  [[nodiscard]] Entry entry_of(const Item& item) const;
  void sort();
  void spill();

  const std::filesystem::path scratch_parent_;
  const std::size_t memory_bytes_;
  const Repeats repeats_;
  std::string records_;
  std::vector<Item> items_;
  std::optional<ScratchDirectory> scratch_;
  std::optional<File> file_;
  std::uint64_t spilled_bytes_ = 0;
  std::vector<Run> runs_;
};

/// The same entries as a sorted cursor. Of those with equal keys the last counts, as in Flink.
std::unique_ptr<Cursor> sorted_cursor(std::unique_ptr<Cursor> entries,
                                      const std::filesystem::path& scratch_parent,
                                      std::size_t memory_bytes);

/// Sorts them if the selection prefers that.
std::unique_ptr<Cursor> sorted_if_wanted(std::unique_ptr<Cursor> entries,
                                         const Selection& selection);

}  // namespace cairn::detail
