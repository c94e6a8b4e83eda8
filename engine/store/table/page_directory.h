#pragma once

#include <map>
#include <string>

#include "engine/store/table/record.h"

namespace cairn::detail {

/// The pages of a map that has several, by the lowest key of their ranges. The ranges leave no
/// gaps, and the first starts at "". A record of Shape::directory owns it, but not its pages.
struct PageDirectory {
  /// A key whose start is kept as numbers, which decide nearly every comparison.
  template <typename Text>
  struct Bound {
    explicit Bound(std::string_view key) : start(key), bytes(key) {}
    KeyStart start;
    Text bytes;
  };

  struct Order {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const {
      return a.start == b.start ? std::string_view(a.bytes) < b.bytes : a.start < b.start;
    }
  };

  struct Node {
    Record* page = nullptr;  ///< Null if nothing is known of the range.
    bool referenced = false;
  };

  using Probe = Bound<std::string_view>;
  using Nodes = std::map<Bound<std::string>, Node, Order>;

  /// The payload of its record.
  struct Head {
    PageDirectory* directory;
  };

  /// Null unless the record is of Shape::directory.
  static PageDirectory* of(const Record* record) {
    return record != nullptr && record->shape() == Shape::directory
               ? record->trailer<Head>().directory
               : nullptr;
  }

  Nodes nodes;
  std::size_t bytes = 0;  ///< Of the nodes.
  GenerationNumber made_in = 0;
  std::string hand;             ///< Where eviction goes on.
  GenerationNumber tidied = 0;  ///< The newest released generation at the last tidying.
};

}  // namespace cairn::detail
