#pragma once

#include <mutex>

#include "cairn/snapshot.h"

namespace cairn::detail {

/// A count of entries, and the size of their keys and values.
struct Tally {
  void add(const Entry& entry) { add(Tally{1, entry.key.size() + entry.value.size()}); }
  void add(const Tally& other) {
    entries += other.entries;
    bytes += other.bytes;
  }

  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// A tally for each state, to which any thread may add.
class SharedTallies {
 public:
  explicit SharedTallies(std::size_t states) : totals_(states) {}

  void add(std::span<const Tally> tallies) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      totals_[i].add(tallies[i]);
    }
  }

  /// Sets the counts and sizes of the keyed states, once the adding is over.
  void copy_to(std::span<StateInfo> states) const {
    for (std::size_t i = 0; i < states.size() && is_keyed(states[i].kind); ++i) {
      states[i].entries = totals_[i].entries;
      states[i].bytes = totals_[i].bytes;
    }
  }

 private:
  std::mutex mutex_;
  std::vector<Tally> totals_;
};

}  // namespace cairn::detail
