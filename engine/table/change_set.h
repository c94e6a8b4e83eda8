#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "engine/table/records/changes.h"

namespace cairn::detail {

/// Writes to one state and key group, in no particular order of their addresses: either those that
/// a generation made, or the puts that would rebuild what a snapshot holds. The key of each Change
/// is the map key alone.
///
/// It points into the Generation or the TableSnapshot that it came from, and must not outlive it.
/// The writes come in pieces, each of which belongs to one address.
class ChangeSet {
 public:
  ChangeSet() = default;

  /// Calls `visit(address, change)` for every write.
  void for_each(const auto& visit) const {
    for_each_prefetched(std::span(pieces_.all), &Piece::place_in_memory, [&](const Piece& piece) {
      piece.for_each_change(extent_, [&](const Change& change) { visit(piece.address(), change); });
    });
  }

  /// Reorders the pieces so that those whose addresses give the same number are adjacent.
  void group_by(const std::function<std::uint64_t(std::string_view address)>& number_of);

  [[nodiscard]] std::size_t piece_count() const { return pieces_.all.size(); }

  /// Replaces `changes` with the writes of one piece, and returns their address. It is fastest
  /// when the pieces are read in order.
  std::string_view read_piece(std::size_t piece, std::vector<Change>& changes) const;

 private:
  friend class Generation;
  friend class TableSnapshot;

  ChangeSet(Pieces pieces, Extent extent) : pieces_(std::move(pieces)), extent_(extent) {}

  Pieces pieces_;
  Extent extent_ = Extent::contents;
};

}  // namespace cairn::detail
