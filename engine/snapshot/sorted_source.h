#pragma once

#include "engine/snapshot/cursors.h"
#include "engine/snapshot/sorter.h"

namespace cairn::detail {

/// One operator's entries in a sorter that several share.
class SortedSource : public KeyedSource {
 public:
  /// `number` tells the operators apart.
  SortedSource(std::shared_ptr<Sorter> sorter, std::size_t number)
      : sorter_(std::move(sorter)), number_(number) {}

  /// The entry's state is a position in `states`.
  void add(KeyGroup group, const Entry& entry) {
    sorter_->add(partition_of(group), entry);
    bytes_ += entry.key.size() + entry.value.size();
  }

  /// For use once the sorter has finished.
  std::unique_ptr<Cursor> read(KeyGroup group, const Selection& selection) override {
    return selected(sorter_->read(partition_of(group)), states, selection);
  }

  /// It is asked once for each subtask, so the first gets the whole answer.
  std::uint64_t survey(KeyGroupRange groups) override { return groups.contains(0) ? bytes_ : 0; }

  std::vector<std::string> states;

 private:
  [[nodiscard]] std::uint64_t partition_of(KeyGroup group) const {
    return (number_ * kHighestMaxParallelism) + group;
  }

  const std::shared_ptr<Sorter> sorter_;
  const std::size_t number_;
  std::uint64_t bytes_ = 0;
};

}  // namespace cairn::detail
