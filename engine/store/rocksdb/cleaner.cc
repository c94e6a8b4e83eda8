#include "engine/store/rocksdb/cleaner.h"

#include "engine/support/log.h"

namespace cairn::detail {
namespace {

/// The clock may be the user's own, so it can only be asked, not waited on.
constexpr std::chrono::milliseconds kPollPeriod{250};

/// Files are looked at this often in one delay, and cleaned at the last look that is in time.
constexpr std::int64_t kLooksPerDelay = 4;

/// A compaction does not filter a list that it merges appends into; the next one does.
constexpr int kMaxCompactions = 2;

}  // namespace

Cleaner::Cleaner(Database& database, std::shared_ptr<const Clock> clock,
                 std::function<bool()> catch_up)
    : database_(database), clock_(std::move(clock)), catch_up_(std::move(catch_up)) {
  queue_.post_after(kPollPeriod, [this] { poll(); });
}

Cleaner::~Cleaner() {
  database_.opened()->db().DisableManualCompaction();
  queue_.stop();
}

void Cleaner::watch(StateId state, std::int64_t ttl_ms, std::chrono::milliseconds delay) {
  queue_.post([=, this] { watched_[state] = {ttl_ms, delay.count()}; });
}

void Cleaner::poll() {
  for (auto& entry : watched_) {
    log_failure_of("removing expired data",
                   [&] { clean(database_.family(entry.first), entry.second); });
  }
  queue_.post_after(kPollPeriod, [this] { poll(); });
}

void Cleaner::clean(const Family& family, Watched& watched) {
  const Timestamp now = clock_->now();
  if (now < watched.next_look) {
    return;
  }
  const std::int64_t period = watched.delay_ms / kLooksPerDelay;
  watched.next_look = saturating_add(now, period);

  rocksdb::DB& db = database_.opened()->db();
  for (int compactions = 0; compactions < kMaxCompactions; ++compactions) {
    rocksdb::TablePropertiesCollection files;
    check(db.GetPropertiesOfAllTables(family.handle, &files), "read file properties");
    const auto oldest = FamilyExpiry::oldest_stamp(files);
    if (!oldest ||
        saturating_add(saturating_add(*oldest, watched.ttl_ms), watched.delay_ms - period) > now) {
      return;
    }
    if (!catch_up_()) {
      watched.next_look = now;
      return;
    }
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Status status = db.CompactRange(options, family.handle, nullptr, nullptr);
    if (status.IsManualCompactionPaused()) {
      return;
    }
    check(status, "compact");
  }
}

}  // namespace cairn::detail
