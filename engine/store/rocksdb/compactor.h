#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/store/rocksdb/compaction_pace.h"
#include "engine/store/rocksdb/compaction_policy.h"
#include "engine/store/rocksdb/family.h"
#include "engine/support/task_queue.h"
#include "engine/table/budget.h"

namespace cairn::detail {

/// Runs the compactions of one database, one at a time. CompactionPolicy says which, and
/// CompactionPace says when. RocksDB does the merging, but starts none by itself.
///
/// If a compaction fails, RocksDB refuses the next flush, which fails the backend. All functions
/// are thread-safe.
class Compactor {
 public:
  Compactor(rocksdb::DB& db, const Stripes& stripes, Budget& budget,
            std::function<std::vector<const Family*>()> list_families);
  Compactor(const Compactor&) = delete;
  Compactor& operator=(const Compactor&) = delete;
  ~Compactor() { interrupt(); }

  /// Until this call no compaction runs, so a restore has the files to itself.
  void start();

  /// No compaction starts after this call, and nobody waits for one.
  void interrupt() { interrupted_ = true; }

  // These two also look for compactions that have become due.
  void note_flush(std::uint64_t bytes);
  void note_checkpoint(std::uint64_t state_bytes);

  /// A flush calls this before it starts, and then after each megabyte. It waits briefly if level 0
  /// is crowded, and the longer the more files it has. If level 0 is full, it waits until it is
  /// not.
  void hold_back_flush(const Family& family);

  /// Runs CompactionPolicy::for_file on the caller's thread.
  void compact_file(const Family& family, const std::string& name);

 private:
  using Choose = std::function<std::optional<Compaction>(const CompactionPolicy&)>;

  [[nodiscard]] Thresholds thresholds_for(const Family& family) const;
  void wake();
  void compact_each_family_once();
  [[nodiscard]] std::optional<Compaction> choose_next(const CompactionPolicy& policy) const;

  /// Returns whether there was something to compact.
  bool compact(const Family& family, const Choose& choose);

  rocksdb::DB& db_;
  const Stripes stripes_;
  Budget& budget_;
  const Thresholds thresholds_;
  const std::function<std::vector<const Family*>()> list_families_;

  std::atomic<bool> started_ = false;
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> queued_ = false;
  std::atomic<bool> last_failed_ = false;
  CompactionPace pace_;

  /// Held from the choice of a compaction to its end, so that the chosen files still exist.
  std::mutex compacting_;
  TaskQueue queue_{"cairn-compact", Lane::compaction};
};

}  // namespace cairn::detail
