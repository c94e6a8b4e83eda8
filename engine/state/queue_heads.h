#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cairn/key_groups.h"

namespace cairn::detail {

/// The smallest element of each key group of a queue, in order. The search for a group's next one
/// starts at its head, and so never passes what was taken out before.
class QueueHeads {
 public:
  using Head = std::pair<std::string, KeyGroup>;

  explicit QueueHeads(KeyGroupRange groups) : first_(groups.first), by_group_(groups.size()) {}

  [[nodiscard]] const Head* smallest() const { return order_.empty() ? nullptr : &*order_.begin(); }

  [[nodiscard]] const std::string* of(KeyGroup group) const {
    const auto& place = by_group_[group - first_];
    return place ? &(*place)->first : nullptr;
  }

  /// No element means that the group is empty.
  void set(KeyGroup group, std::optional<std::string_view> element) {
    auto& place = by_group_[group - first_];
    if (place) {
      auto node = order_.extract(*std::exchange(place, std::nullopt));
      if (element) {
        node.value().first = *element;
        place = order_.insert(std::move(node)).position;
      }
    } else if (element) {
      place = order_.emplace(*element, group).first;
    }
  }

 private:
  const KeyGroup first_;
  std::set<Head> order_;
  std::vector<std::optional<std::set<Head>::iterator>> by_group_;
};

}  // namespace cairn::detail
