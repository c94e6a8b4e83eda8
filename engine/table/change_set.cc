#include "engine/table/change_set.h"

#include <algorithm>

namespace cairn::detail {

void ChangeSet::group_by(const std::function<std::uint64_t(std::string_view address)>& number_of) {
  using Numbered = std::pair<std::uint64_t, std::size_t>;  // with the piece's old position
  const TransientVector<Piece> before = pieces_.all;
  TransientVector<Numbered> numbered;
  numbered.reserve(before.size());
  for_each_prefetched(std::span(before), &Piece::place_in_memory, [&](const Piece& piece) {
    numbered.emplace_back(number_of(piece.address()), numbered.size());
  });
  std::ranges::sort(numbered);
  std::ranges::transform(numbered, pieces_.all.begin(),
                         [&](const Numbered& each) { return before[each.second]; });
}

std::string_view ChangeSet::read_piece(std::size_t piece, std::vector<Change>& changes) const {
  constexpr std::size_t kPrefetchDistance = 8;
  const TransientVector<Piece>& all = pieces_.all;
  prefetch_line(all[std::min(piece + kPrefetchDistance, all.size() - 1)].place_in_memory());
  changes.clear();
  all[piece].for_each_change(extent_, [&](const Change& change) { changes.push_back(change); });
  return all[piece].address();
}

}  // namespace cairn::detail
