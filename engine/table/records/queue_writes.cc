#include "engine/table/records/queue_writes.h"

#include "engine/table/records/paged_map.h"
#include "engine/table/records/values.h"

namespace cairn::detail {

bool QueueWrites::repeats_are_common(StateId state, bool is_repeat) {
  // A witness pays if about one in five elements is added again. The score's range lets it outlast
  // the start of a window, when every element is new.
  constexpr std::int32_t kGainOfRepeat = 4;
  constexpr std::int32_t kHighestScore = 1 << 17;
  if (state >= repeat_scores_.size()) [[unlikely]] {
    repeat_scores_.resize(state + 1);
  }
  std::int32_t& score = repeat_scores_[state];
  score = std::clamp(score + (is_repeat ? kGainOfRepeat : -1), 0, kHighestScore);
  return score > 0;
}

void QueueWrites::add(StateId state, KeyGroup group, const HashedAddress& element) {
  if (table_.find_to_read(state, group, element).slot) {
    repeats_are_common(state, /*is_repeat=*/true);
    return;
  }
  Cell queue = table_.cell_to_write(state, group, queue_);
  const bool changed = PagedMap(queue).set(element.bytes, "");
  if (repeats_are_common(state, !changed)) {
    Cell witness = table_.cell_to_write(state, group, element);
    cache_value(witness, std::nullopt);
  }
}

void QueueWrites::remove(StateId state, KeyGroup group, const HashedAddress& element) {
  if (Cell witness = table_.cell_to_write(state, group, element);
      witness.exists() && witness.is_absent()) {
    witness.remove();
  }
  Cell queue = table_.cell_to_write(state, group, queue_);
  PagedMap(queue).set(element.bytes, std::nullopt);
}

}  // namespace cairn::detail
