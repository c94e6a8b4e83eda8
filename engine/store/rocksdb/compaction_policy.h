#pragma once

#include <rocksdb/metadata.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/store/rocksdb/merge_memory.h"
#include "engine/store/rocksdb/stripes.h"
#include "engine/table/thresholds.h"

namespace cairn::detail {

/// Files to merge, and the level for the result.
struct Compaction {
  std::vector<std::string> files;
  int output_level = 0;

  /// An estimate, which allows for deletes but not for overwrites.
  std::uint64_t output_bytes = 0;

  std::size_t memory_bytes = 0;  ///< As MergeMemory estimates it.
};

/// Chooses the compactions of one column family. It only looks at a description of the files.
///
/// The next checkpoint stores every byte that a compaction writes. So data is merged only with data
/// of a similar size, which is called tiered compaction, and each byte is rewritten about once for
/// each time that the data around it doubles. The exception is data of which much has been deleted.
///
/// Level 0 holds the flushes, each of which spans all key groups. Small ones are merged with each
/// other there. Once they amount to a good part of the state they move down, cut into stripes. The
/// other levels are a stack of sorted runs, which grows upward from the last level. A compaction
/// there takes one file and what lies under it, so it stays within about one stripe.
///
/// A compaction of large entries is cut down to the inputs that fit its memory, but at least two.
class CompactionPolicy {
 public:
  /// The arguments must outlive the policy.
  CompactionPolicy(const rocksdb::ColumnFamilyMetaData& family, const Stripes& stripes,
                   const Thresholds& thresholds, const MergeMemory& memory)
      : family_(family), stripes_(stripes), thresholds_(thresholds), memory_(memory) {}

  /// Drops a compaction that needs more memory than it is allowed. It is for those that can wait.
  [[nodiscard]] std::optional<Compaction> if_it_fits_memory(
      const std::optional<Compaction>& chosen) const {
    return chosen && chosen->memory_bytes <= memory_.allowed_bytes() ? chosen : std::nullopt;
  }

  /// A compaction that keeps level 0 small, since every read looks at each of its files. It moves
  /// down little more than `room_bytes`.
  [[nodiscard]] std::optional<Compaction> for_level0(std::uint64_t room_bytes) const;

  /// Whether the compaction of level 0 must not wait.
  [[nodiscard]] bool is_crowded() const {
    return level(0).size() >= thresholds_.crowded_level0_files();
  }

  /// Whether the stack has reached level 1, so that level 0 has no free level to move down to.
  [[nodiscard]] bool is_full() const { return !level(1).empty(); }

  /// A compaction that reduces the number of runs or of files.
  [[nodiscard]] std::optional<Compaction> for_fewer_files() const;

  /// Moves down the oldest file of level 0, if it is far larger than the flushes are now,
  /// and has at most `most_bytes`. Until it has gone, the files above it cannot move down, and what
  /// they overwrite stays on the disk.
  [[nodiscard]] std::optional<Compaction> for_large_old_file(std::uint64_t most_bytes) const;

  /// A compaction that gives back the space of deleted entries. It is of no use while a snapshot is
  /// open, which keeps those entries alive.
  [[nodiscard]] std::optional<Compaction> for_deletes() const;

  /// Merges a file with all that lies under it, or for a file of level 0 moves that level down. The
  /// result is absent if the file no longer exists.
  [[nodiscard]] std::optional<Compaction> for_file(const std::string& name) const;

 private:
  using File = rocksdb::SstFileMetaData;
  using Files = std::span<const File>;

  /// Neighbouring files of one level.
  struct Run {
    int level;
    Files files;
  };

  /// A run, and then for each deeper level the files that overlap any of those before them.
  using Stack = std::vector<Run>;

  [[nodiscard]] Files level(int number) const {
    return family_.levels[static_cast<std::size_t>(number)].files;
  }
  [[nodiscard]] int last_level() const { return static_cast<int>(family_.levels.size()) - 1; }

  [[nodiscard]] Stack stack_from(const Run& top) const;
  [[nodiscard]] Compaction merge_top(Stack stack, std::size_t runs) const;
  [[nodiscard]] std::size_t memory_bytes_for(std::span<const Run> runs) const;
  [[nodiscard]] std::uint64_t ample_bytes() const;
  [[nodiscard]] std::uint64_t smallest_run_bytes() const;
  [[nodiscard]] std::size_t similar_runs(const Stack& stack) const;
  [[nodiscard]] std::uint64_t weight(const File& file) const;
  [[nodiscard]] bool is_balanced(Files files) const;
  [[nodiscard]] Files recent_files() const;
  [[nodiscard]] Files cheapest_group(Files files) const;
  [[nodiscard]] Compaction move_some_down(Files oldest_of_level0, std::uint64_t room_bytes) const;
  [[nodiscard]] Compaction move_down(Files oldest_of_level0) const;
  [[nodiscard]] std::optional<Compaction> choose_in_level0(std::uint64_t room_bytes) const;
  [[nodiscard]] std::optional<Compaction> for_similar_runs() const;
  [[nodiscard]] std::optional<Compaction> for_small_neighbours() const;

  /// Calls `choose` with the stack from each file below level 0, from the top, until it chooses.
  [[nodiscard]] std::optional<Compaction> first_of_stacks(const auto& choose) const;

  const rocksdb::ColumnFamilyMetaData& family_;
  const Stripes& stripes_;
  const Thresholds& thresholds_;
  const MergeMemory& memory_;
};

}  // namespace cairn::detail
