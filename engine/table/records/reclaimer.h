#pragma once

#include <functional>
#include <map>
#include <vector>

#include "engine/support/mapped_memory.h"
#include "engine/table/records/record_memory.h"

namespace cairn::detail {

/// Records that have left the index, each with its state.
using DroppedRecords = TransientVector<std::pair<StateId, Record*>>;

/// Frees the records that have left the index, but not before the last snapshot that holds them is
/// released. Each snapshot *pins* the generation at whose end it was taken.
///
/// A record that was written in generation W and dropped in generation D is held by exactly the
/// pins P with W <= P < D. The record waits with the newest such pin. When that pin goes, the
/// record moves to the next older such pin, or is freed if there is none.
class Reclaimer {
 public:
  explicit Reclaimer(RecordMemory& memory) : memory_(memory) {}

  /// One generation can be pinned several times, as by a key listing and a changelog's base.
  void pin(GenerationNumber generation);
  void unpin(GenerationNumber generation);

  /// Whether a snapshot may read what was last changed in this generation.
  [[nodiscard]] bool is_pinned(GenerationNumber changed_in) const {
    return changed_in < pinned_below_;
  }

  /// Takes over a record that no flush reads, and frees it now or when its snapshots are gone.
  void retire(StateId state, Record* record, GenerationNumber dropped_in);

  /// The same for many records, but the work is left to `collect`.
  void retire_later(DroppedRecords&& records, GenerationNumber dropped_in);

  /// Retires up to `most_records` of the records that wait for it, and says whether more wait.
  bool collect(std::size_t most_records);

  /// Visits the lists of all the records that have not been freed yet.
  void for_each_list(const std::function<void(const DroppedRecords&)>& visit) const;

 private:
  struct Pin {
    std::size_t count = 0;
    DroppedRecords records = {};
  };

  struct Garbage {
    Garbage(DroppedRecords&& own, GenerationNumber generation)
        : records(std::move(own)), dropped_in(generation) {}

    DroppedRecords records;
    GenerationNumber dropped_in;  // no pin of this generation or a later one holds the records
  };

  GenerationNumber pinned_below_ = 0;  // one above the newest pin, or 0 if there is none
  RecordMemory& memory_;
  std::map<GenerationNumber, Pin> pins_;
  std::vector<Garbage> garbage_;
};

}  // namespace cairn::detail
