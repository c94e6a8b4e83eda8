#include "engine/table/generation.h"

#include <algorithm>

namespace cairn::detail {

bool Generation::empty() const { return std::ranges::all_of(records_->written, &Written::empty); }

bool Generation::changes_exceed(StateId state, std::size_t bytes) const {
  return detail::changes_exceed(records_->written[state], bytes);
}

void Generation::for_each_sorted_change(StateId state, GroupPrefix prefix,
                                        const std::function<void(const Change&)>& visit) const {
  for_each_change(records_->written[state], prefix, visit);
}

void Generation::for_each_group(StateId state,
                                const std::function<void(KeyGroup, ChangeSet)>& visit) const {
  for_each_written_group(records_->written[state], [&](KeyGroup group, Pieces pieces) {
    visit(group, ChangeSet(std::move(pieces), Extent::changes));
  });
}

}  // namespace cairn::detail
