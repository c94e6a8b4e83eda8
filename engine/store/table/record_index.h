#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/store/table/record.h"

namespace cairn::detail {

/// Finds the records of one state and key group by address: open addressing with linear probing.
/// It does not own them. A change to it moves slots.
class RecordIndex {
 public:
  struct Slot {
    Record* record = nullptr;
    std::uint32_t hash = 0;
    bool referenced = false;  ///< Used since eviction last passed.
  };

  /// The first slot with this hash that `accept` takes, or null.
  template <typename Accept>
  Slot* find_if(std::uint32_t hash, const Accept& accept) {
    if (count_ == 0) {
      return nullptr;
    }
    for (std::size_t i = hash & mask(); slots_[i].record != nullptr; i = (i + 1) & mask()) {
      if (slots_[i].hash == hash && accept(*slots_[i].record)) {
        return &slots_[i];
      }
    }
    return nullptr;
  }

  Slot* insert(Record* record, std::uint32_t hash) {
    if ((count_ + 1) * 4 > slots_.size() * 3) {
      rehash(slots_.empty() ? kSmallest : slots_.size() * 2);
    }
    ++count_;
    return place({record, hash});
  }

  void erase(Slot* slot) {
    // Later slots of the run move back, so that no marker is left to probe past.
    auto hole = static_cast<std::size_t>(slot - slots_.data());
    for (std::size_t i = (hole + 1) & mask(); slots_[i].record != nullptr; i = (i + 1) & mask()) {
      if (((i - slots_[i].hash) & mask()) >= ((i - hole) & mask())) {
        slots_[hole] = slots_[i];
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
  [[nodiscard]] std::size_t bytes() const { return slots_.size() * sizeof(Slot); }

 private:
  static constexpr std::size_t kSmallest = 2;

  [[nodiscard]] std::size_t mask() const { return slots_.size() - 1; }

  Slot* place(const Slot& slot) {
    std::size_t i = slot.hash & mask();
    while (slots_[i].record != nullptr) {
      i = (i + 1) & mask();
    }
    return &(slots_[i] = slot);
  }

  void rehash(std::size_t capacity) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(capacity))) {
      if (slot.record != nullptr) {
        place(slot);
      }
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
  std::size_t hand_ = 0;
};

}  // namespace cairn::detail
