#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/store/table/record.h"

namespace cairn::detail {

/// Finds the records of one state and key group by address: open addressing with linear probing.
/// It does not own them. A change to it moves slots.
///
/// A hit costs two cache misses, the slot and the record, so slots are as small as they can be. The
/// full hashes, which only growing and erasing need, are kept apart.
class RecordIndex {
 public:
  /// A record's address in memory, 16 bits of its hash, and whether it has been used lately.
  class Slot {
   public:
    Slot() = default;
    Slot(Record* record, std::uint32_t hash) : bits_(tag_of(hash)) { set_record(record); }

    [[nodiscard]] bool empty() const { return bits_ == 0; }
    [[nodiscard]] bool may_have(std::uint32_t hash) const {
      return (bits_ & kTagMask) == tag_of(hash);
    }

    [[nodiscard]] Record* record() const {
      return reinterpret_cast<Record*>(bits_ & kPointerMask);  // NOLINT(performance-no-int-to-ptr)
    }
    void set_record(Record* record) {
      bits_ = (bits_ & ~kPointerMask) | reinterpret_cast<std::uintptr_t>(record);
    }

    void mark_used() {
      if ((bits_ & kUsed) == 0) {  // a read should not dirty the cache line
        bits_ |= kUsed;
      }
    }

    /// Says whether it has been used since the last call.
    bool take_used() { return (std::exchange(bits_, bits_ & ~kUsed) & kUsed) != 0; }

   private:
    static constexpr std::uint64_t kUsed = 1;
    static constexpr std::uint64_t kTagMask = ~std::uint64_t{0} << Record::kPointerBits;
    static constexpr std::uint64_t kPointerMask = ~(kTagMask | kUsed);

    static std::uint64_t tag_of(std::uint32_t hash) {
      return (std::uint64_t{hash} << 32) & kTagMask;
    }

    std::uint64_t bits_ = 0;
  };

  /// The first slot that may have this hash and that `accept` takes, or null.
  template <typename Accept>
  Slot* find_if(std::uint32_t hash, const Accept& accept) {
    if (count_ == 0) {
      return nullptr;
    }
    for (std::size_t i = hash & mask(); !slots_[i].empty(); i = (i + 1) & mask()) {
      if (slots_[i].may_have(hash) && accept(*slots_[i].record())) {
        return &slots_[i];
      }
    }
    return nullptr;
  }

  void prefetch(std::uint32_t hash) const {
    if (count_ > 0) {
      __builtin_prefetch(&slots_[hash & mask()]);
    }
  }

  Slot* insert(Record* record, std::uint32_t hash) {
    if ((count_ + 1) * 4 > slots_.size() * 3) {
      rehash(slots_.empty() ? kSmallest : slots_.size() * 2);
    }
    ++count_;
    return place({record, hash}, hash);
  }

  void erase(Slot* slot) {
    // Later slots of the run move back, so that no marker is left to probe past.
    auto hole = static_cast<std::size_t>(slot - slots_.data());
    for (std::size_t i = (hole + 1) & mask(); !slots_[i].empty(); i = (i + 1) & mask()) {
      if (((i - hashes_[i]) & mask()) >= ((i - hole) & mask())) {
        slots_[hole] = slots_[i];
        hashes_[hole] = hashes_[i];
        hole = i;
      }
    }
    slots_[hole] = {};
    if (--count_ * 16 < slots_.size() && slots_.size() > kSmallest) {
      rehash(slots_.size() / 2);
    }
  }

  /// The slot, perhaps an empty one, under the eviction hand. There must be a record.
  Slot& under_hand() { return slots_[hand_ & mask()]; }

  /// Each slot comes up once a round. The hand jumps, because emptying neighbouring slots would
  /// leave the others crowded and their probes long.
  void advance_hand() { hand_ += (slots_.size() * 5 / 8) | 1; }

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::size_t bytes() const {
    return slots_.size() * (sizeof(Slot) + sizeof(std::uint32_t));
  }

 private:
  static constexpr std::size_t kSmallest = 2;

  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }

  Slot* place(Slot slot, std::uint32_t hash) {
    std::size_t i = hash & mask();
    while (!slots_[i].empty()) {
      i = (i + 1) & mask();
    }
    hashes_[i] = hash;
    return &(slots_[i] = slot);
  }

  void rehash(std::size_t capacity) {
    std::vector<Slot> slots(capacity);
    std::vector<std::uint32_t> hashes(capacity);
    slots.swap(slots_);
    hashes.swap(hashes_);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (!slots[i].empty()) {
        place(slots[i], hashes[i]);
      }
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
  std::vector<std::uint32_t> hashes_;
  std::size_t hand_ = 0;
};

}  // namespace cairn::detail
