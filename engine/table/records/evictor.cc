#include "engine/table/records/evictor.h"

#include "engine/table/records/page_list.h"

namespace cairn::detail {
namespace {

/// A referenced entry is spared once, so two whole rounds reach all. The first round is partial.
constexpr std::size_t kMostRounds = 3;

/// With fewer clean bytes than this fraction of the table, finding them costs too much.
constexpr std::size_t kSmallestCleanFraction = 32;

/// The bucket that the hand visits after so many others. The hand jumps, because emptying
/// neighbouring buckets would leave the rest to overflow. The factor is a prime that is larger than
/// any shard, so each bucket comes up once.
std::uint32_t bucket_after(std::size_t passed, const Shard& shard) {
  return static_cast<std::uint32_t>(passed * 2'654'435'761U % shard.bucket_count);
}

}  // namespace

void Evictor::evict_down_to(std::size_t target_bytes) {
  const Generations& generations = table_.generations;
  for (std::size_t rounds = 0; rounds < kMostRounds;) {
    const std::size_t used = generations.memory().used_bytes();
    if (used <= target_bytes || generations.clean_bytes() <= used / kSmallestCleanFraction) {
      return;
    }
    if (Shard* const shard = subtables_.settle(hand_); shard == nullptr) {
      hand_ = subtables_.begin_pass();
      ++rounds;
    } else if (evict_from(*shard, target_bytes)) {
      subtables_.index_at(hand_).shrink_to_fit(*shard);
      buckets_passed_ = 0;
      ++hand_.shard;
    }
  }
}

bool Evictor::evict_from(Shard& shard, std::size_t target_bytes) {
  constexpr std::size_t kBucketsAhead = 2;
  const bool has_records = subtables_.at(hand_.state, hand_.group).has_had_records;
  for (; buckets_passed_ < shard.bucket_count; ++buckets_passed_) {
    shard.prefetch_bucket(bucket_after(buckets_passed_ + (2 * kBucketsAhead), shard));
    if (has_records) {
      shard.prefetch_records_in(bucket_after(buckets_passed_ + kBucketsAhead, shard));
    }
    bool goes_on = true;
    shard.for_each_in(bucket_after(buckets_passed_, shard), [&](IndexSlot slot, Position at) {
      goes_on = goes_on && evict_entry(subtables_.cell_at(hand_, slot, at), target_bytes);
    });
    if (!goes_on) {
      return false;
    }
  }
  return true;
}

bool Evictor::evict_entry(Cell cell, std::size_t target_bytes) {
  if (table_.generations.memory().used_bytes() <= target_bytes) {
    return false;
  }
  if (!cell.is_inline() && cell.place.slot.is_directory()) {
    held_all_[cell.state] = false;
    return PageList(cell).evict(target_bytes);
  }
  if (!cell.take_referenced() && cell.is_clean()) {
    // From now on a miss has to ask the backing, or it would report this address as empty.
    if (!cell.is_absent()) {
      cell.subtable.resident = false;
      held_all_[cell.state] = false;
    }
    cell.vacate();
  }
  return true;
}

}  // namespace cairn::detail
