#include "engine/table/records/generations.h"

#include <utility>

#include "engine/support/assert.h"

namespace cairn::detail {
namespace {

/// A dirty record has a place in its dirty list, which grows in steps, and in the copy of that list
/// which a flush sorts.
constexpr std::size_t kReserveBytesPerRecord = 20;

/// What an entry takes in a shard of the usual load.
std::size_t index_bytes_for(std::size_t slot_bytes) { return (slot_bytes + 1) * 4 / 3; }

/// The memory that cannot be freed while a record is dirty or frozen.
std::size_t bytes_held_by(const Record& record) {
  const ListBuffer* const buffer = record.list_buffer();
  return index_bytes_for(IndexSlot::kHeaderBytes + IndexSlot::kRecordBytes) + record.footprint() +
         (buffer != nullptr ? buffer->footprint() : 0);
}

}  // namespace

std::vector<const Record*> Generations::dropped_records(StateId state) const {
  std::vector<const Record*> found;
  const auto add_all = [&](const DroppedRecords& records) {
    for (const auto& [owner, record] : records) {
      if (owner == state) {
        found.push_back(record);
      }
    }
  };
  for (const Bookkeeping& generation : frozen_) {
    add_all(generation.replaced);
  }
  reclaimer_.for_each_list(add_all);
  return found;
}

void Generations::add_state() {
  memory_.add_state();
  entries_.push_back(0);
  current_.written.emplace_back();
}

Record* Generations::create_dirty(StateId state, const Address& address, Shape shape,
                                  std::size_t size) {
  Record* const record = memory_.create(state, address, shape, size);
  add_to_dirty_list(state, record);
  return record;
}

Record* Generations::create_dirty_slice(StateId state, const Address& address,
                                        const ListSlice& slice) {
  Record* const record = memory_.create(state, address, Shape::slice, sizeof slice);
  record->set_trailer(slice);
  ++slice.buffer->references;
  add_to_dirty_list(state, record);
  return record;
}

ListBuffer* Generations::grow_list_buffer(StateId state, Record& record, std::size_t size) {
  auto slice = record.trailer<ListSlice>();
  const std::size_t before = slice.buffer->footprint();
  slice.buffer = memory_.grow_list_buffer(state, slice.buffer, size);
  record.set_trailer(slice);
  if (is_dirty(record)) {
    dirty_.bytes += slice.buffer->footprint() - before;
  }
  return slice.buffer;
}

Record* Generations::relocate(StateId state, Record* record) {
  record = memory_.relocate(record);
  if (is_dirty(*record)) {
    current_.written[state].records[record->dirty_position] = record;
  }
  return record;
}

Record* Generations::change_size(StateId state, Record* record, std::size_t size) {
  CAIRN_ASSERT(may_change(*record), "a record that another thread may be reading is never changed");
  const std::size_t before = record->footprint();
  record = memory_.resize(state, record, size);
  // A record moves only if its footprint changes. The flush must find it at its new place.
  if (const std::size_t after = record->footprint(); after != before && is_dirty(*record)) {
    dirty_.bytes += after - before;
    current_.written[state].records[record->dirty_position] = record;
  }
  return record;
}

Record* Generations::move_to_current(StateId state, Record* record, std::size_t size) {
  // The list grows first, so that running out of memory there leaves the record as it was.
  TransientVector<Record*>& written = current_.written[state].records;
  if (written.size() == written.capacity()) {
    written.reserve(1 + (written.size() * 3 / 2));
  }
  if (may_change(*record)) {
    record = resize(state, record, size);
  } else {
    const Address address{static_cast<KeyGroup>(record->group), record->address()};
    Record* const copy = memory_.create(state, address, record->shape(), size);
    record->payload().copy(copy->data(), size);
    drop(state, record);
    record = copy;
  }
  add_to_dirty_list(state, record);
  return record;
}

void Generations::add_to_dirty_list(StateId state, Record* record) {
  TransientVector<Record*>& written = current_.written[state].records;
  record->dirty_position = static_cast<std::uint32_t>(written.size());
  written.push_back(record);
  record->set_generation(current_.number);
  record->fresh = false;
  record->noted = false;
  dirty_.bytes += bytes_held_by(*record);
  change_reserve(0, kReserveBytesPerRecord);
}

void Generations::make_clean(StateId state, Record* record) {
  TransientVector<Record*>& written = current_.written[state].records;
  CAIRN_ASSERT(record->dirty_position < written.size() && written[record->dirty_position] == record,
               "a dirty record is at its place in the dirty list");
  written.back()->dirty_position = record->dirty_position;
  written[record->dirty_position] = written.back();
  written.pop_back();
  record->generation = 0;
  dirty_.bytes -= bytes_held_by(*record);
  change_reserve(kReserveBytesPerRecord, 0);
}

void Generations::drop(StateId state, Record* record) {
  if (is_dirty(*record)) {
    make_clean(state, record);
    memory_.free(state, record);
  } else if (is_frozen(*record)) {
    // A flush may be reading the record, so it stays until its generation is released.
    frozen_[record->generation - released_ - 1].replaced.emplace_back(state, record);
  } else {
    reclaimer_.retire(state, record, current_.number);
  }
}

void Generations::note_emptied(StateId state, Record& dirty, std::uint32_t hash) {
  if (!dirty.noted) {
    dirty_.emptied.push_back({state, static_cast<KeyGroup>(dirty.group), hash});
    dirty.noted = true;
    change_reserve(0, sizeof(Emptied));
  }
}

/// A flush copies and sorts one key group at a time, and builds a file's filter and index.
std::size_t Generations::inline_reserve_bytes() const {
  constexpr std::size_t kFilterBytes = 3;
  constexpr std::size_t kSortBytes = 64;
  return kFilterBytes + (key_group_count_ < kSortBytes ? kSortBytes / key_group_count_ : 0);
}

void Generations::mark(StateId state, KeyGroup group, Subtable& subtable,
                       const Subtable::Place& place, bool fresh) {
  Written& written = current_.written[state];
  if (subtable.changes == nullptr || subtable.changes->generation != current_.number) [[unlikely]] {
    StateAccount& account = memory_.flush_account();
    subtable.changes =
        written.inline_changes.emplace_back(OverheadAllocator<InlineChanges>(account).create(
            account, inline_mutexes_.at(group % inline_mutexes_.size()), group, current_.number,
            subtable.changes));
    // Even one entry keeps a bucket and the row of shards in memory.
    dirty_.bytes += place.shard->bucket_bytes + (2 * sizeof(Shard));
  }
  InlineChanges& changes = *subtable.changes;
  changes.mark(subtable.number_of(*place.shard), *place.shard, place.position, fresh);
  ++written.inline_count;
  const std::size_t bytes = index_bytes_for(place.shard->slot_bytes);
  changes.dirty_bytes += bytes;
  dirty_.bytes += bytes;
  change_reserve(0, inline_reserve_bytes());
}

void Generations::unmark(StateId state, InlineChanges& changes, std::size_t shard, Position at) {
  // The shard's slots may have become wider since, so the entry gives back the average.
  const std::size_t bytes = changes.dirty_bytes / changes.count();
  changes.unmark(shard, at);
  --current_.written[state].inline_count;
  changes.dirty_bytes -= bytes;
  dirty_.bytes -= bytes;
  change_reserve(inline_reserve_bytes(), 0);
}

std::shared_ptr<const GenerationRecords> Generations::freeze() {
  CAIRN_ASSERT(current_.number + 1 < GenerationNumber{1} << Record::kGenerationBits,
               "a generation's number fits into a record");
  // All that can run out of memory comes before the first change.
  auto generation = std::make_shared<GenerationRecords>(GenerationRecords{current_.number + 1});
  generation->written.resize(entries_.size());
  dirty_.entries = entries_;
  frozen_.emplace_back();

  std::swap(*generation, current_);
  dirty_.generation = generation;
  frozen_bytes_ += dirty_.bytes;
  frozen_.back() = std::exchange(dirty_, {});
  return generation;
}

Generations::Released Generations::release_oldest() {
  CAIRN_ASSERT(any_frozen(), "only a frozen generation is released");
  reclaimer_.retire_later(std::move(frozen_.front().replaced), current_.number);
  Bookkeeping oldest = std::move(frozen_.front());
  frozen_.pop_front();
  ++released_;
  frozen_bytes_ -= oldest.bytes;
  memory_.change_reserve(oldest.reserve_bytes, 0);
  released_entries_ = std::move(oldest.entries);
  return {std::move(oldest.generation), std::move(oldest.emptied)};
}

GenerationNumber Generations::pin() {
  // A dirty record is changed in place, so a snapshot that held one would see later writes.
  CAIRN_ASSERT(dirty_.bytes == 0, "a snapshot directly follows a freeze");
  reclaimer_.pin(current_.number - 1);
  return current_.number - 1;
}

void Generations::change_reserve(std::size_t before, std::size_t after) {
  dirty_.reserve_bytes += after - before;
  dirty_.bytes += after - before;
  memory_.change_reserve(before, after);
}

}  // namespace cairn::detail
