#pragma once

#include <mutex>

#include "engine/support/mapped_memory.h"
#include "engine/table/records/record_memory.h"
#include "engine/table/records/shard.h"

namespace cairn::detail {

/// The inline entries that one generation wrote in one subtable.
///
/// A record names its generation, and a write to a frozen record makes a copy. An inline entry has
/// no room for a generation and must stay in its slot, so it works the other way round. This class
/// *marks* the slots that its generation wrote. Before the table overwrites a slot that a frozen
/// generation has marked, it *saves* the entry here. A flush reads the slots that are still marked,
/// and the saved entries.
///
/// **Threads.** Only the table changes this object. Once the generation is frozen, other threads
/// call `copy_to` beside that, and a mutex keeps them apart from `save` and from the moves of a
/// shard. The table needs the mutex for nothing else, so reading an entry never takes it.
class InlineChanges {
 public:
  /// Where a rebuild has put an entry: in which of the resulting shards, and at what position.
  struct Move {
    std::uint32_t bucket;
    std::uint8_t lane;
    std::uint8_t target;
  };

  /// A shard that results from a rebuild, and its number in the subtable.
  struct Target {
    std::size_t number = 0;
    Shard shard;
  };

  InlineChanges(StateAccount& account, std::mutex& mutex, KeyGroup own_group,
                GenerationNumber own_generation, InlineChanges* next_older)
      : group(own_group),
        generation(own_generation),
        older(next_older),
        mutex_(mutex),
        shards_(account),
        saved_(account) {}

  [[nodiscard]] bool is_marked(std::size_t shard, Position at) const {
    return has(shard, at, &BucketMarks::written);
  }

  /// As Record::fresh.
  [[nodiscard]] bool is_fresh(std::size_t shard, Position at) const {
    return has(shard, at, &BucketMarks::fresh);
  }

  // These two are only for the current generation. The slot must not be marked, and must be marked.
  void mark(std::size_t number, const Shard& shard, Position at, bool fresh);
  void unmark(std::size_t number, Position at);

  /// Keeps a copy of a marked entry, and unmarks its slot.
  void save(std::size_t number, Position at);

  /// Says that a shard has been copied, with each entry at its old position.
  void follow_copy(std::size_t number, const Shard& copy);

  /// Says that a shard has been rebuilt into one shard or two. `moves` has kLanes items for each
  /// old bucket.
  void follow_rebuild(std::size_t number, std::span<const Target> targets,
                      std::span<const Move> moves);

  /// Calls `visit(shard number, position)` for every marked slot.
  void for_each_marked(const auto& visit) const {
    for (std::size_t number = 0; number < shards_.size(); ++number) {
      for_each_marked_in(shards_[number], [&](Position at) { visit(number, at); });
    }
  }

  /// Appends all the entries to `slots`, each as IndexSlot::encoded gives it.
  void copy_to(TransientVector<char>& slots) const;

  /// The marked and the saved entries.
  [[nodiscard]] std::size_t count() const { return count_; }

  const KeyGroup group;
  bool has_tombstones = false;
  const GenerationNumber generation;
  InlineChanges* older;  ///< The next older changes of the same subtable, or null.

  /// The part of the table's memory that Generations attributes to these entries.
  std::size_t dirty_bytes = 0;

 private:
  /// One bit for each lane.
  struct BucketMarks {
    std::uint8_t written = 0;
    std::uint8_t fresh = 0;
  };

  struct ShardMarks {
    Shard shard;
    OverheadVector<BucketMarks> buckets;  // empty if nothing was ever marked
  };

  [[nodiscard]] bool has(std::size_t shard, Position at, std::uint8_t BucketMarks::* mark) const {
    return shard < shards_.size() && !shards_[shard].buckets.empty() &&
           (shards_[shard].buckets[at.bucket].*mark >> at.lane & 1U) != 0;
  }

  static void for_each_marked_in(const ShardMarks& marks, const auto& visit) {
    for (std::uint32_t bucket = 0; bucket < marks.buckets.size(); ++bucket) {
      for (unsigned lanes = marks.buckets[bucket].written; lanes != 0; lanes &= lanes - 1) {
        visit(Position{bucket, static_cast<std::uint32_t>(std::countr_zero(lanes))});
      }
    }
  }

  void set_marks(std::size_t number, const Shard& shard, Position at, bool fresh);
  void clear_marks(std::size_t number, Position at);

  std::mutex& mutex_;
  OverheadVector<ShardMarks> shards_;  // by number, up to the last that has had a mark
  OverheadVector<char> saved_;
  std::size_t saved_count_ = 0;
  std::size_t count_ = 0;
};

}  // namespace cairn::detail
