#pragma once

#include <span>

#include "engine/table/records/address_hash.h"
#include "engine/table/records/shard.h"

namespace cairn::detail {

class InlineChanges;

/// The entries of one state and key group. A table may have a million subtables, so this is small.
///
/// The entries are in a row of shards, which grows by splitting one shard at a time (linear
/// hashing). So no step rehashes, or copies for a snapshot, more than one shard. Index changes the
/// row.
struct Subtable {
  /// A slot, its shard and its position. The slot is null if nothing was found.
  struct Place {
    IndexSlot slot = {};
    Position position = {};
    Shard* shard = nullptr;
  };

  /// The subtable must have shards.
  [[nodiscard, gnu::always_inline]] Shard& shard_of(std::uint32_t hash) const {
    const std::uint32_t half_mask = ~0U >> 1 >> __builtin_clz(shard_count);
    const std::uint32_t number = hash & ((2 * half_mask) + 1);
    return shards[number < shard_count ? number : number & half_mask];
  }
  [[nodiscard]] std::span<Shard> all_shards() const { return {shards, shard_count}; }
  [[nodiscard]] std::size_t number_of(const Shard& shard) const {
    return static_cast<std::size_t>(&shard - shards);
  }

  template <typename Accept>
  [[nodiscard, gnu::always_inline]] Place find_if(std::uint32_t hash, const Accept& accept) const {
    if (shards == nullptr) {
      return {};
    }
    Shard& shard = shard_of(hash);
    const Shard::Found found = shard.find_if(hash, accept);
    return {found.slot, found.position, &shard};
  }

  [[nodiscard, gnu::always_inline]] Place find(const HashedAddress& address) const {
    return find_if(address.hash, [&](IndexSlot slot) __attribute__((always_inline)) {
      if (slot.is_inline()) {
        return same_bytes(slot.address(), address.bytes);
      }
      slot.prefetch_record();
      return slot.hash() == address.hash && same_bytes(slot.record()->address(), address.bytes);
    });
  }

  // These two are hints to the processor. The second works best a little after the first.
  void prefetch_bucket(std::uint32_t hash) const {
    if (shards != nullptr) {
      const Shard& shard = shard_of(hash);
      shard.prefetch_bucket(shard.home_of(hash));
    }
  }
  void prefetch_record(std::uint32_t hash) const {
    if (has_had_records) {
      (void)find_if(hash, [](IndexSlot slot) {
        if (!slot.is_inline()) {
          slot.prefetch_record();
        }
        return true;
      });
    }
  }

  Shard* shards = nullptr;

  /// Those of the newest generation that has written inline entries here and is not yet released.
  InlineChanges* changes = nullptr;

  GenerationNumber written_in = 0;  ///< The last generation that may have changed an entry.
  std::uint32_t count = 0;
  std::uint16_t shard_count = 0;

  /// A moving average of the sizes of small entries, in thirds of a byte, or 0 before the first.
  std::uint8_t usual_size = 0;

  /// Whether every address that holds anything has an entry here. A miss then needs no read from
  /// the backing, and erasing what has no entry needs no tombstone.
  bool resident : 1 = false;

  bool has_had_records : 1 = false;
};

}  // namespace cairn::detail
