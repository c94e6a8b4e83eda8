#include "engine/table/records/defragmenter.h"

#include "engine/table/records/page_directory.h"

namespace cairn::detail {

/// Every table has a few slabs that are partly filled. More than that counts as its memory.
void Defragmenter::set_lasting_slack(std::size_t bytes) {
  constexpr std::size_t kUsualBytes = std::size_t{1} << 20;
  table_.generations.memory().change_slack(std::max(lasting_slack_bytes_, kUsualBytes),
                                           std::max(bytes, kUsualBytes));
  lasting_slack_bytes_ = bytes;
}

bool Defragmenter::is_due() {
  constexpr std::size_t kLeastGainBytes = std::size_t{64} << 10;
  RecordMemory& memory = table_.generations.memory();
  const std::size_t slack = memory.heap().slack_bytes();
  set_lasting_slack(std::min(lasting_slack_bytes_, slack));
  return slack - lasting_slack_bytes_ > std::max(kLeastGainBytes, memory.used_bytes() / 12);
}

bool Defragmenter::step(std::size_t entries) {
  SlabHeap& heap = table_.generations.memory().heap();
  if (table_.generations.any_pinned()) {
    heap.end_draining();
    pass_.reset();
    return false;
  }
  if (!pass_) {
    if (!is_due()) {
      return false;
    }
    heap.begin_draining();
    pass_ = subtables_.begin_pass();
  }
  for (std::size_t seen = 0; seen < entries; ++pass_->shard) {
    if (!heap.has_draining_slabs() || subtables_.settle(*pass_) == nullptr) {
      heap.end_draining();
      set_lasting_slack(heap.slack_bytes());
      pass_.reset();
      return false;
    }
    subtables_.index_at(*pass_).leave_draining_slabs(pass_->shard);
    seen += 1 + move_records_of(*subtables_.settle(*pass_), *pass_);
  }
  return true;
}

/// Returns how many records it looked at.
std::size_t Defragmenter::move_records_of(const Shard& shard, const Subtables::Cursor& cursor) {
  if (!subtables_.at(cursor.state, cursor.group).has_had_records) {
    return 0;
  }
  std::size_t seen = shard.count;
  shard.for_each_with_records([&](IndexSlot slot, Position /*at*/) {
    if (slot.is_inline()) {
      return;
    }
    if (PageDirectory* const pages = PageDirectory::of(slot.record())) {
      for (auto at = PageDirectory::begin(); at != pages->end(); at = pages->next(at), ++seen) {
        (*pages)[at].page = moved(cursor.state, (*pages)[at].page);
      }
    }
    if (Record* const record = moved(cursor.state, slot.record()); record != slot.record()) {
      slot.set_record(record, slot.hash());
    }
  });
  return seen;
}

Record* Defragmenter::moved(StateId state, Record* record) {
  return record != nullptr && SlabHeap::is_draining(record, record->footprint()) &&
                 table_.generations.may_change(*record)
             ? table_.generations.relocate(state, record)
             : record;
}

}  // namespace cairn::detail
