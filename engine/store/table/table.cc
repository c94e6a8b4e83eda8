#include "engine/store/table/table.h"

#include <algorithm>

#include "engine/store/table/page_list.h"

namespace cairn::detail {
namespace {

/// A sweep looks at this fraction of a segment before it moves to the next, so all age alike.
constexpr std::size_t kSweepsPerRound = 32;

/// A used record is spared once, so two rounds reach all; a third allows for slots that moved.
constexpr std::size_t kMaxRounds = 3;

/// With fewer clean bytes than this fraction of the table, finding them costs too much.
constexpr std::size_t kWorthSweeping = 32;

}  // namespace

Table::~Table() {
  for (const Segment& segment : segments_) {
    for (const RecordIndex::Slot& slot : segment.index.slots()) {
      if (!slot.empty() && slot.record()->shape() == Shape::directory) {
        PageList::destroy(*slot.record());
      }
      Generations::destroy(slot.record());
    }
  }
}

void Table::add_state(bool empty) {
  segments_.resize(segments_.size() + key_groups_.size(), Segment{{}, empty});
}

void Table::release_through(GenerationNumber applied) {
  while (generations_.released() < applied) {
    for (const Generations::Emptied& emptied : generations_.release_oldest()) {
      tidy(emptied);
    }
  }
}

Cell Table::cell_at(std::size_t segment, RecordIndex::Slot& slot) {
  // The address is left out, because it would point into a record that may be dropped.
  return {generations_,
          backing_,
          segments_[segment],
          segment / key_groups_.size(),
          {static_cast<KeyGroup>(slot.record()->group), 0, {}},
          &slot};
}

/// Forgets what was erased, so that turnover does not crowd out what is live.
void Table::tidy(const Generations::Emptied& emptied) {
  Segment& segment = segment_of(emptied.state, emptied.group);
  RecordIndex::Slot* slot = segment.index.find_if(
      emptied.hash, [&](const Record& record) { return generations_.is_clean(record); });
  if (slot == nullptr) {
    return;
  }
  Cell cell = cell_at(static_cast<std::size_t>(&segment - segments_.data()), *slot);
  if (slot->record()->shape() != Shape::absent) {
    PageList(cell).tidy();
  } else if (segment.resident) {
    cell.remove();
  }
}

bool Table::evict(std::size_t bytes) {
  const std::size_t before = generations_.used_bytes();
  const std::size_t target = before - std::min(bytes, before);
  for (std::size_t sweeps = kMaxRounds * kSweepsPerRound * segments_.size(); sweeps > 0; --sweeps) {
    if (generations_.used_bytes() <= target ||
        generations_.clean_bytes() <= generations_.used_bytes() / kWorthSweeping) {
      break;
    }
    sweep(next_to_sweep_++ % segments_.size(), target);
  }
  return generations_.used_bytes() < before;
}

void Table::sweep(std::size_t segment, std::size_t target_bytes) {
  RecordIndex& index = segments_[segment].index;
  for (std::size_t left = (index.slots().size() + kSweepsPerRound - 1) / kSweepsPerRound;
       left > 0 && !index.empty() && generations_.used_bytes() > target_bytes; --left) {
    RecordIndex::Slot& slot = index.under_hand();
    if (!slot.empty() && generations_.is_clean(*slot.record())) {
      Cell cell = cell_at(segment, slot);
      if (slot.record()->shape() == Shape::directory) {
        if (!PageList(cell).evict(target_bytes)) {
          return;  // the hand stays, so that the other pages come next
        }
      } else if (!slot.take_used()) {
        cell.segment.resident &= slot.record()->shape() == Shape::absent;
        cell.remove();
      }
    }
    index.advance_hand();
  }
}

}  // namespace cairn::detail
