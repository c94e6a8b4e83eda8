#include "engine/table/records/inline_changes.h"

#include "engine/support/assert.h"

namespace cairn::detail {

void InlineChanges::set_marks(std::size_t number, const Shard& shard, Position at, bool fresh) {
  while (shards_.size() <= number) {
    shards_.push_back({{}, OverheadVector<BucketMarks>(shards_.get_allocator())});
  }
  ShardMarks& marks = shards_[number];
  if (marks.buckets.empty()) {
    marks.buckets.resize(shard.bucket_count);
    marks.shard = shard;
  }
  BucketMarks& bucket = marks.buckets[at.bucket];
  bucket.written |= static_cast<std::uint8_t>(1U << at.lane);
  bucket.fresh |= static_cast<std::uint8_t>(static_cast<unsigned>(fresh) << at.lane);
}

void InlineChanges::clear_marks(std::size_t number, Position at) {
  CAIRN_ASSERT(is_marked(number, at), "only a marked slot is unmarked");
  BucketMarks& bucket = shards_[number].buckets[at.bucket];
  bucket.written &= static_cast<std::uint8_t>(~(1U << at.lane));
  bucket.fresh &= bucket.written;
}

void InlineChanges::mark(std::size_t number, const Shard& shard, Position at, bool fresh) {
  set_marks(number, shard, at, fresh);
  ++count_;
}

void InlineChanges::unmark(std::size_t number, Position at) {
  clear_marks(number, at);
  --count_;
}

void InlineChanges::save(std::size_t number, Position at) {
  const std::string_view entry = shards_[number].shard.slot(at).encoded();
  const std::scoped_lock lock(mutex_);
  if (saved_.capacity() < saved_.size() + entry.size()) {
    saved_.reserve(saved_.size() + (saved_.size() / 4) + (4 * entry.size()));
  }
  append_bytes(entry, saved_);
  ++saved_count_;
  clear_marks(number, at);
}

void InlineChanges::follow_copy(std::size_t number, const Shard& copy) {
  if (number < shards_.size()) {
    const std::scoped_lock lock(mutex_);
    shards_[number].shard = copy;
  }
}

void InlineChanges::follow_rebuild(std::size_t number, std::span<const Target> targets,
                                   std::span<const Move> moves) {
  if (number >= shards_.size() || shards_[number].buckets.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  const ShardMarks before = std::exchange(
      shards_[number], ShardMarks{{}, OverheadVector<BucketMarks>(shards_.get_allocator())});
  for_each_marked_in(before, [&](Position at) {
    const Move& move = moves[(at.bucket * Bucket::kLanes) + at.lane];
    const Target& target = targets[move.target];
    set_marks(target.number, target.shard, {move.bucket, move.lane},
              (before.buckets[at.bucket].fresh >> at.lane & 1U) != 0);
  });
}

void InlineChanges::copy_to(TransientVector<char>& slots) const {
  const std::scoped_lock lock(mutex_);
  std::size_t widest = 0;
  for (const ShardMarks& marks : shards_) {
    widest = std::max<std::size_t>(widest, marks.shard.slot_bytes);
  }
  slots.reserve(slots.size() + saved_.size() + (count_ * widest));
  append_bytes({saved_.data(), saved_.size()}, slots);
  std::size_t copied = saved_count_;
  for_each_marked([&](std::size_t number, Position at) {
    append_bytes(shards_[number].shard.slot(at).encoded(), slots);
    ++copied;
  });
  CAIRN_ASSERT(copied == count_, "every inline entry of a generation is marked or saved");
}

}  // namespace cairn::detail
