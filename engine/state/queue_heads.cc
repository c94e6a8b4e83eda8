#include "engine/state/queue_heads.h"

#include <algorithm>

namespace cairn::detail {

void QueueHeads::Front::clear() {
  bytes.clear();
  first = 0;
}

void QueueHeads::Front::append(std::string_view element) {
  last = bytes.size();
  bytes.write_blob(element);
}

void QueueHeads::Front::correct_for(std::string_view element, bool is_there) {
  if (compare_keys(element, at(last)) > 0) {
    return;
  }
  std::size_t below = first;
  while (compare_keys(at(after(below)), element) < 0) {
    below = after(below);
  }
  if (same_bytes(at(after(below)), element) != is_there) {
    last = below;
  }
}

bool QueueHeads::HeapEntry::operator<(const HeapEntry& other) const {
  if (start != other.start) [[likely]] {
    return start < other.start;
  }
  return std::pair(front->head(), group) < std::pair(other.front->head(), other.group);
}

/// The fronts are outside the memory budget, so with many groups each of them is short.
std::size_t QueueHeads::batch_size() const {
  return std::clamp<std::size_t>(2048 / by_group_.size(), 1, 16);
}

QueueHeads::Front& QueueHeads::restart(KeyGroup group) {
  std::unique_ptr<Front>& front = by_group_[group - first_];
  if (front == nullptr) {
    auto added = std::make_unique<Front>();
    added->position = heap_.size();
    heap_.push_back({KeyStart(""), added.get(), group});
    front = std::move(added);
  }
  front->clear();
  return *front;
}

void QueueHeads::note_new_head(Front& front) {
  heap_[front.position].start = KeyStart(front.head());
  sift(front.position);
}

/// Moves an entry up or down to its place.
void QueueHeads::sift(std::size_t position) {
  const HeapEntry moving = heap_[position];
  const auto fill_from = [&](std::size_t other) {
    heap_[position] = heap_[other];
    heap_[position].front->position = position;
    position = other;
  };
  while (position > 0 && moving < heap_[(position - 1) / 2]) {
    fill_from((position - 1) / 2);
  }
  for (std::size_t child = (2 * position) + 1; child < heap_.size(); child = (2 * position) + 1) {
    child += static_cast<std::size_t>(child + 1 < heap_.size() && heap_[child + 1] < heap_[child]);
    if (!(heap_[child] < moving)) {
      break;
    }
    fill_from(child);
  }
  heap_[position] = moving;
  moving.front->position = position;
}

void QueueHeads::set(KeyGroup group, EntryBatch& batch) {
  constexpr std::size_t kFullBytes = 1024;
  if (batch.empty()) {
    set_empty(group);
    return;
  }
  Front& front = restart(group);
  while (!batch.empty() && front.bytes.size() < kFullBytes) {
    front.append(batch.take().first);
  }
  note_new_head(front);
}

void QueueHeads::set_empty(KeyGroup group) {
  if (const std::unique_ptr<Front> front = std::move(by_group_[group - first_])) {
    heap_[front->position] = heap_.back();
    heap_.pop_back();
    if (front->position < heap_.size()) {
      sift(front->position);
    }
  }
}

void QueueHeads::note_added(RawQueueElement element) {
  Front* const known = by_group_[element.group - first_].get();
  const int order = known != nullptr ? compare_keys(element.bytes, known->head()) : -1;
  if (order > 0) {
    known->correct_for(element.bytes, /*is_there=*/true);
  } else if (order < 0) {
    const std::string bytes(element.bytes);  // which may point into the front
    Front& front = restart(element.group);
    front.append(bytes);
    note_new_head(front);
  }
}

bool QueueHeads::is_last_known(RawQueueElement element) const {
  const Front* const front = by_group_[element.group - first_].get();
  return front != nullptr && front->first == front->last &&
         same_bytes(front->head(), element.bytes);
}

void QueueHeads::note_removed(RawQueueElement element) {
  Front* const front = by_group_[element.group - first_].get();
  const int order = front != nullptr ? compare_keys(element.bytes, front->head()) : -1;
  if (order > 0) {
    front->correct_for(element.bytes, /*is_there=*/false);
  } else if (order == 0) {
    front->first = front->after(front->first);
    note_new_head(*front);
  }
}

}  // namespace cairn::detail
