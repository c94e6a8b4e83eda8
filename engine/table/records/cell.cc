#include "engine/table/records/cell.h"

namespace cairn::detail {

bool Cell::is_clean() const {
  if (!is_inline()) {
    return generations().is_clean(*record());
  }
  const InlineChanges* changes = subtable.changes;
  while (changes != nullptr && !changes->is_marked(shard_number(), place.position)) {
    changes = changes->older;
  }
  return changes == nullptr;
}

/// Makes the slot free to be overwritten. A frozen generation keeps what it wrote there.
void Cell::let_go() {
  if (Record* const own = record()) {
    generations().drop(state, own);
    return;
  }
  for (InlineChanges* changes = subtable.changes; changes != nullptr; changes = changes->older) {
    if (!changes->is_marked(shard_number(), place.position)) {
      continue;
    }
    if (changes->generation == generations().current()) {
      generations().unmark(state, *changes, shard_number(), place.position);
    } else {
      changes->save(shard_number(), place.position);
    }
    return;  // Only the newest generation that wrote a slot has it marked.
  }
}

void Cell::make_slot_for_record() {
  subtable.has_had_records = true;
  if (exists()) {
    let_go();
  } else {
    place = index().add(key.hash, IndexSlot::kRecordBytes);
  }
}

void Cell::write_inline(std::optional<std::string_view> value, bool fresh) {
  const std::size_t size = key.bytes.size() + value.value_or("").size();
  bool is_marked = false;
  if (!exists()) {
    place = index().add(key.hash, size);
  } else {
    if (size > place.shard->slot_capacity()) [[unlikely]] {
      place = index().widen(place, size);
    }
    is_marked = is_inline() && is_dirty();
    if (!is_marked) {
      let_go();
    }
  }
  place.slot.set_inline(key.bytes, value);
  if (!is_marked) {
    generations().mark(state, group, subtable, place, fresh);
  }
  subtable.changes->has_tombstones |= !value;
}

void Cell::cache_inline(std::optional<std::string_view> value) {
  place = index().add(key.hash, key.bytes.size() + value.value_or("").size());
  place.slot.set_inline(key.bytes, value);
}

void Cell::vacate() {
  let_go();
  index().remove(place);
  place.slot = {};
}

}  // namespace cairn::detail
