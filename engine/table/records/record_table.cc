#include "engine/table/records/record_table.h"

#include <algorithm>

#include "engine/table/records/page_list.h"
#include "engine/table/records/table_check.h"

namespace cairn::detail {

void RecordTable::add_state(bool empty) {
  context_.generations.add_state();
  subtables_.add_state(empty);
  evictor_.add_state(empty);
}

void RecordTable::unshare(StateId state, Subtable& subtable, std::uint32_t hash) {
  if (subtable.shards != nullptr) {
    Index(context_, state, subtable).unshare(subtable.number_of(subtable.shard_of(hash)));
  }
}

void RecordTable::release_through(GenerationNumber applied) {
  while (generations().released() < applied) {
    const Generations::Released released = context_.generations.release_oldest();
    for (StateId state = 0; state < released.generation->written.size(); ++state) {
      for (InlineChanges* changes : released.generation->written[state].inline_changes) {
        release_inline(state, *changes);
      }
    }
    for (const Generations::Emptied& emptied : released.emptied) {
      purge(emptied);
    }
  }
}

/// Makes the inline entries of a released generation clean, and removes its tombstones from a
/// resident subtable, so that they do not crowd out live entries.
void RecordTable::release_inline(StateId state, InlineChanges& changes) {
  Subtable& subtable = subtables_.at(state, changes.group);
  InlineChanges** link = &subtable.changes;
  while (*link != &changes) {
    link = &(*link)->older;
  }
  *link = nullptr;
  if (changes.has_tombstones && subtable.resident) {
    Index index(context_, state, subtable);
    changes.for_each_marked([&](std::size_t shard, Position at) {
      if (subtable.shards[shard].slot(at).is_absent()) {
        index.unshare(shard);
        index.remove({{}, at, &subtable.shards[shard]});
      }
    });
    for (Shard& shard : subtable.all_shards()) {
      if (!generations().is_pinned(shard.made_in)) {
        index.shrink_if_sparse(shard);
      }
    }
  }
  OverheadAllocator<InlineChanges>(context_.generations.memory().flush_account()).dispose(&changes);
}

/// Does the same for a record. The hash may find another record than the one that was emptied, for
/// which the same steps are safe.
void RecordTable::purge(const Generations::Emptied& emptied) {
  Subtable& subtable = subtables_.at(emptied.state, emptied.group);
  unshare(emptied.state, subtable, emptied.hash);
  const Subtable::Place place = subtable.find_if(emptied.hash, [&](IndexSlot slot) {
    return !slot.is_inline() && slot.hash() == emptied.hash &&
           generations().is_clean(*slot.record());
  });
  if (!place.slot) {
    return;
  }
  const std::string bytes(place.slot.record()->address());
  Cell cell{context_, subtable, emptied.state, emptied.group, {bytes, emptied.hash}, place};
  if (!cell.is_absent()) {
    PageList(cell).purge();
  } else if (subtable.resident) {
    cell.remove();
  }
}

bool RecordTable::collect(std::size_t most_records) {
  constexpr std::size_t kEntriesPerStep = 4096;
  return context_.generations.collect(most_records) || defragmenter_.step(kEntriesPerStep);
}

std::unique_ptr<RecordSnapshot> RecordTable::snapshot() {
  CAIRN_ASSERT(!has_backing(), "only a table that holds everything has snapshots");
  auto snapshot = std::make_unique<RecordSnapshot>(
      RecordSnapshot{key_groups(), generations().memory().used_bytes()});
  snapshot->subtables.reserve(state_count() * key_groups().size());
  for (StateId state = 0; state < state_count(); ++state) {
    for (KeyGroup group = key_groups().first; group < key_groups().end; ++group) {
      const Subtable& own = subtable(state, group);
      snapshot->subtables.push_back({own.all_shards(), own.written_in});
    }
  }
  snapshot->generation = context_.generations.pin();
  if (is_worth_checking(*this)) {
    snapshot->checksum = checksum_of_contents(*snapshot);
  }
  return snapshot;
}

void RecordTable::release(std::unique_ptr<const RecordSnapshot> snapshot) {
  check_unchanged(*snapshot);
  context_.generations.unpin(snapshot->generation);
}

bool RecordTable::evict(std::size_t bytes) {
  CAIRN_ASSERT(has_backing(), "only what a backing has is evicted");
  const std::size_t before = generations().memory().used_bytes();
  evictor_.evict_down_to(before - std::min(bytes, before));
  const std::size_t freed = before - std::min(before, generations().memory().used_bytes());
  // An idle table does nothing but give up memory, so this must keep its slack small by itself.
  defragmenter_.step(freed / 4);
  return freed > 0;
}

}  // namespace cairn::detail
