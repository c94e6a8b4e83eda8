#include "engine/table/records/evictor.h"

#include "engine/table/records/page_list.h"

namespace cairn::detail {
namespace {

/// A referenced entry is spared once, so two whole rounds reach all. The first round is partial.
constexpr std::size_t kMostRounds = 3;

/// With fewer clean bytes than this fraction of the table, finding them costs too much.
constexpr std::size_t kSmallestCleanFraction = 32;

}  // namespace

void Evictor::evict_down_to(std::size_t target_bytes) {
  const Generations& generations = table_.generations;
  for (const std::size_t end = passes_ + (kMostRounds * Bucket::kClasses); passes_ < end;) {
    const std::size_t used = generations.memory().used_bytes();
    if (used <= target_bytes || generations.clean_bytes() <= used / kSmallestCleanFraction) {
      return;
    }
    if (Shard* const shard = subtables_.settle(hand_); shard == nullptr) {
      hand_ = subtables_.begin_pass();
      ++passes_;
    } else if (evict_from(*shard, target_bytes)) {
      subtables_.index_at(hand_).shrink_to_fit(*shard,
                                               /*tightly=*/inline_dropped_ > shard->count / 16);
      next_bucket_ = 0;
      inline_dropped_ = 0;
      ++hand_.shard;
    }
  }
}

bool Evictor::evict_from(Shard& shard, std::size_t target_bytes) {
  constexpr std::uint32_t kBucketsAhead = 8;
  const bool has_records = subtables_.at(hand_.state, hand_.group).has_had_records;
  const auto for_each_due = [&](std::uint32_t number, const auto& visit) {
    shard.for_each_of(number, shard.bucket(number).in_class(passes_ % Bucket::kClasses), visit);
  };
  for (; next_bucket_ < shard.bucket_count; ++next_bucket_) {
    if (has_records && next_bucket_ + kBucketsAhead < shard.bucket_count) {
      for_each_due(next_bucket_ + kBucketsAhead, Shard::prefetch_header);
    }
    bool goes_on = true;
    for_each_due(next_bucket_, [&](IndexSlot slot, Position at) {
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
    inline_dropped_ += cell.is_inline() ? 1 : 0;
    cell.vacate();
  }
  return true;
}

}  // namespace cairn::detail
