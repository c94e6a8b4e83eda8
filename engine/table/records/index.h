#pragma once

#include <vector>

#include "engine/table/backing.h"
#include "engine/table/records/generations.h"
#include "engine/table/thresholds.h"

namespace cairn::detail {

/// What all the subtables of a table share.
struct TableContext {
  Generations generations;
  Backing* const backing;  ///< Null if every subtable stays resident.
  const Thresholds thresholds;
  const AddressHash hash_of = {};

  /// Whether memory is short, so that the table should let go of what is only ever written.
  bool crowded = false;

  std::vector<InlineChanges::Move> moves = {};  ///< Scratch space for the rebuild of a shard.
};

/// Changes the shards of one subtable. It does not own the records that their slots point to. An
/// object of this class lasts one operation, and a function that may rebuild a shard makes all
/// places invalid but the one that it returns.
class Index {
 public:
  using Place = Subtable::Place;

  Index(TableContext& table, StateId state, Subtable& subtable)
      : table_(table), state_(state), subtable_(subtable) {}

  /// Says whether an entry of this size should be inline, and remembers the size. All the slots of
  /// a shard are as wide as its widest entry, so an unusually large entry becomes a record.
  bool admits_inline(std::uint32_t hash, std::size_t size, bool is_absent);

  /// Takes a slot with room for `size` bytes, which the caller must fill. It may rebuild.
  Place add(std::uint32_t hash, std::size_t size) {
    if (subtable_.shards != nullptr) [[likely]] {
      Shard& shard = subtable_.shard_of(hash);
      if (shard.room > 0 && size <= shard.slot_capacity()) [[likely]] {
        return add_to(shard, hash);
      }
    }
    return add_to(make_room(hash, size), hash);
  }

  /// Makes a slot wide enough for `size` bytes. It may rebuild.
  Place widen(const Place& place, std::size_t size);

  /// Frees a slot that no generation has marked.
  void remove(const Place& place) {
    assert_unshared(*place.shard);
    place.shard->remove(place.position);
    --subtable_.count;
  }

  /// Rebuilds a shard if most of its slots are free.
  void shrink_if_sparse(Shard& shard) {
    if (shard.bucket_count > 2 && shard.count < shard.bucket_count) [[unlikely]] {
      rebuild(shard, 0, Headroom::usual);
    }
  }

  /// Rebuilds a shard if that saves half its memory, or `tightly` an eighth. It frees the shards of
  /// an empty subtable.
  void shrink_to_fit(Shard& shard, bool tightly);

  /// Copies a shard if a snapshot shares it. While any snapshot is open, this must precede every
  /// change to the shard, or the snapshot would see the change.
  void unshare(std::size_t shard_number);

  /// Moves the shard and the row out of the slabs that are being drained. No snapshot may be open.
  void leave_draining_slabs(std::size_t shard_number);

  /// The record whose payload is the row of shards or the buckets of one shard.
  static Record* record_of(const void* payload);

 private:
  enum class Headroom : std::uint8_t { usual, little };

  Place add_to(Shard& shard, std::uint32_t hash) {
    assert_unshared(shard);
    const Shard::Found found = shard.add(hash);
    ++subtable_.count;
    return {found.slot, found.position, &shard};
  }

  void assert_unshared(const Shard& shard) const {
    CAIRN_ASSERT(!table_.generations.is_pinned(shard.made_in),
                 "a shard that a snapshot shares is copied before it is changed");
  }

  static std::size_t bytes_for(std::size_t entries, std::size_t slot_capacity, Headroom headroom);
  char* allocate(std::size_t bytes);
  void retire(const void* payload);
  Shard make_shard(std::size_t entries, std::size_t slot_capacity, Headroom headroom);
  void copy_row(std::size_t shard_count);
  void copy_shard(std::size_t number);
  [[nodiscard]] std::uint32_t hash_in(IndexSlot slot) const;
  Shard& make_room(std::uint32_t hash, std::size_t size);
  void rebuild(Shard& shard, std::size_t least_capacity, Headroom headroom);
  void split_next();
  void move_entries(const Shard& from, std::span<InlineChanges::Target> targets,
                    std::uint32_t split_bit);

  TableContext& table_;
  const StateId state_;
  Subtable& subtable_;
};

}  // namespace cairn::detail
