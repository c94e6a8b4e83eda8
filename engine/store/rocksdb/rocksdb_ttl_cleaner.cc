#include "engine/store/rocksdb/rocksdb_ttl_cleaner.h"

#include "engine/support/log.h"

namespace cairn::detail {
namespace {

/// Files are looked at this often in one delay.
constexpr std::int64_t kLooksPerDelay = 16;

/// A file is overdue when three quarters of the delay have passed. The files of a large state tend
/// to get there together, and one checkpoint would then store them all. So from a quarter of the
/// delay on, each of the eight looks until then cleans an eighth of the state's files.
constexpr std::size_t kEarlyLooks = kLooksPerDelay / 2;

/// A compaction does not filter a list that it merges appends into; the next one does.
constexpr int kMaxPasses = 2;

}  // namespace

RocksDbTtlCleaner::RocksDbTtlCleaner(Database& database, std::shared_ptr<const Clock> clock,
                                     std::chrono::milliseconds poll_period,
                                     std::function<bool()> catch_up)
    : database_(database),
      clock_(std::move(clock)),
      poll_period_(poll_period),
      catch_up_(std::move(catch_up)) {
  queue_.post_after(poll_period_, [this] { poll(); });
}

RocksDbTtlCleaner::~RocksDbTtlCleaner() {
  stopping_ = true;
  queue_.stop();
}

void RocksDbTtlCleaner::watch(const CleanupRule& rule) {
  queue_.post([this, rule] { watched_[rule.state] = {rule}; });
}

void RocksDbTtlCleaner::poll() {
  for (auto& entry : watched_) {
    log_failure_of("removing expired data", [&] { clean(entry.second, clock_->now()); });
  }
  queue_.post_after(poll_period_, [this] { poll(); });
}

void RocksDbTtlCleaner::clean(Watched& watched, Timestamp clock_time) {
  const CleanupRule& rule = watched.rule;
  const Family& family = database_.family(rule.state);
  // By the clock's own time, data that an open snapshot protects would be compacted again and
  // again.
  const Timestamp now = rule.limit(clock_time);
  if (now < watched.next_look) {
    return;
  }
  watched.next_look = saturating_add(now, rule.delay_ms / kLooksPerDelay);

  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const bool early = pass == 0;
    if (files_to_clean(rule, now, early).empty()) {
      return;
    }
    if (!catch_up_()) {
      watched.next_look = now;
      return;
    }
    check(database_.opened()->db().Flush(rocksdb::FlushOptions(), family.handle),
          "flush the write buffer");
    for (const std::string& file : files_to_clean(rule, now, early)) {
      if (stopping_) {
        return;
      }
      database_.compactor().compact_file(family, file);
    }
  }
}

std::vector<std::string> RocksDbTtlCleaner::files_to_clean(const CleanupRule& rule, Timestamp now,
                                                           bool early) const {
  rocksdb::TablePropertiesCollection files;
  check(database_.opened()->db().GetPropertiesOfAllTables(database_.family(rule.state).handle,
                                                          &files),
        "read file properties");
  std::multimap<Timestamp, std::string> by_expiry;
  for (const auto& [path, properties] : files) {
    if (const auto oldest = FamilyExpiry::oldest_timestamp(*properties)) {
      by_expiry.emplace(saturating_add(*oldest, rule.expiry.ttl_ms), path.substr(path.rfind('/')));
    }
  }
  const std::size_t early_files = early ? files.size() / kEarlyLooks : 0;
  const std::int64_t quarter = rule.delay_ms / 4;
  std::vector<std::string> chosen;
  for (const auto& [expiry, name] : by_expiry) {
    const std::int64_t wait = chosen.size() < early_files ? quarter : rule.delay_ms - quarter;
    if (saturating_add(expiry, wait) <= now) {
      chosen.push_back(name);
    }
  }
  return chosen;
}

}  // namespace cairn::detail
