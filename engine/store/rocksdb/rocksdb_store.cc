#include "engine/store/rocksdb/rocksdb_store.h"

#include "engine/snapshot/rocksdb/database_source.h"
#include "engine/store/budget.h"
#include "engine/store/gate.h"
#include "engine/store/rocksdb/capturer.h"
#include "engine/store/rocksdb/cleaner.h"
#include "engine/store/rocksdb/flusher.h"
#include "engine/store/rocksdb/restore.h"
#include "engine/store/table/paged_map.h"
#include "engine/store/table/table.h"
#include "engine/store/table/values.h"

namespace cairn::detail {
namespace {

class RocksDbStore final : public Store {
 public:
  RocksDbStore(const StoreConfig& config, RestoredDatabase restored)
      : clock_(config.clock),
        key_groups_(config.key_groups),
        database_(std::move(restored.database)),
        capturer_(*database_, restored.linked_files),
        table_(config.key_groups, *database_),
        flusher_(*database_),
        share_(config.budget, gate_, [this](std::size_t bytes) { shed(bytes); }) {
    for (std::size_t state = 0; state < restored.state_count; ++state) {
      table_.add_state(/*empty=*/false);
    }
  }
  RocksDbStore(const RocksDbStore&) = delete;
  RocksDbStore& operator=(const RocksDbStore&) = delete;

  ~RocksDbStore() override {
    flusher_.abandon();
    cleaner_.reset();
    share_.leave();
  }

  void add_state(const StateInfo& state) override {
    const Gate::Pass pass(gate_);
    database_->add_state(state);
    table_.add_state(/*empty=*/true);
  }

  void expire(StateId state, const Expiry& expiry, std::chrono::milliseconds delay) override {
    database_->family(state).expiry->set_expiry(expiry);
    if (cleaner_ == nullptr) {
      cleaner_ = std::make_unique<Cleaner>(*database_, clock_, [this] { return catch_up(); });
    }
    cleaner_->watch(state, expiry.ttl_ms, delay);
  }

  void expect(StateId state, KeyGroup group, std::uint32_t hash) override {
    const Gate::Pass pass(gate_);
    table_.prefetch(state, group, hash);
  }

  std::optional<std::string_view> get(StateId state, const Address& address) override {
    return operate(Access::read, state, address, [&](Cell& cell) { return keep(get_value(cell)); });
  }

  void put(StateId state, const Address& address, std::string_view value) override {
    operate(Access::write, state, address, [&](Cell& cell) { put_value(cell, value); });
  }

  void append(StateId state, const Address& address, std::string_view elements) override {
    operate(Access::write, state, address, [&](Cell& cell) { append_value(cell, elements); });
  }

  void erase(StateId state, const Address& address) override {
    operate(Access::write, state, address, [](Cell& cell) { erase_value(cell); });
  }

  std::optional<std::string_view> get_entry(StateId state, const Address& address,
                                            std::string_view key) override {
    return operate(Access::read, state, address, [&](Cell& cell) {
      std::string buffer;
      return keep(PagedMap(cell).get(key, buffer));
    });
  }

  void set_entry(StateId state, const Address& address, std::string_view key,
                 std::optional<std::string_view> value) override {
    operate(Access::write, state, address, [&](Cell& cell) { PagedMap(cell).set(key, value); });
  }

  void scan(StateId state, const Address& address, std::string_view from,
            EntryBatch& batch) override {
    operate(Access::read, state, address, [&](Cell& cell) { PagedMap(cell).scan(from, batch); });
  }

  std::shared_future<std::shared_ptr<LocalFiles>> cut_files() override {
    return cut([this] { return capturer_.capture(); });
  }

  std::shared_future<std::shared_ptr<KeyedSource>> cut_view() override {
    return cut([this, families = database_->families()] {
      return database_source(database_->opened(), families, key_groups_, database_->prefix());
    });
  }

  void close() override {
    cleaner_.reset();
    share_.leave();
    flusher_.finish();
    flusher_.check_healthy();
  }

 private:
  enum class Access : std::uint8_t { read, write };

  [[nodiscard]] const Generations& generations() const { return table_.generations(); }

  template <typename Operation>
  auto operate(Access access, StateId state, const Address& address, const Operation& operation)
      -> std::invoke_result_t<Operation, Cell&> {
    const Gate::Pass pass(gate_);
    try {
      // Room is made before an operation, so that nothing moves during one.
      if (generations().used_bytes() > share_.claimed_bytes() || flusher_.has_news()) [[unlikely]] {
        make_room(access);
      }
      Cell cell = table_.cell(state, address);
      return operation(cell);
    } catch (const std::bad_alloc& cause) {
      flusher_.fail(cause);  // the table may be half changed
      throw;
    }
  }

  /// Once the gate is left, another thread may evict the record that a result points into.
  std::optional<std::string_view> keep(std::optional<std::string_view> found) {
    if (!found) {
      return std::nullopt;
    }
    result_.clear();
    result_.write_bytes(*found);
    return result_.view();
  }

  template <typename Action>
  auto cut(Action action) -> std::shared_future<decltype(action())> {
    const Gate::Pass pass(gate_);
    flusher_.check_healthy();
    flush();
    return flusher_.capture(std::move(action));
  }

  GenerationNumber flush() {
    const Timestamp now = clock_->now();
    auto generation = table_.freeze();
    flusher_.flush(generation, now);
    return generation->number;
  }

  void release_applied() {
    table_.release_through(flusher_.take_applied());
    share_.claim(generations().used_bytes());
  }

  bool evict(std::size_t bytes) {
    const bool freed = table_.evict(bytes);
    share_.claim(generations().used_bytes());
    return freed;
  }

  void flush_unless_busy() {
    if (generations().dirty_bytes() > 0 && !generations().any_frozen()) {
      flush();
    }
  }

  void make_room(Access access) {
    release_applied();
    flusher_.check_healthy();
    // Flushing starts before the budget is used up, so that writes can go on meanwhile.
    if (share_.crowded() && !share_.at_floor() &&
        generations().dirty_bytes() > generations().used_bytes() / 3) {
      flush_unless_busy();
    }
    while (const std::size_t excess = share_.excess_bytes()) {
      if (share_.reclaim_from_others(excess)) {
        continue;
      }
      if (share_.at_floor()) {
        return;
      }
      if (evict(excess)) {
        continue;
      }
      flush_unless_busy();
      if (access == Access::read || !generations().any_frozen()) {
        return;
      }
      flusher_.wait_for(generations().released() + 1);
      release_applied();
      flusher_.check_healthy();
    }
  }

  /// Runs on the thread of a backend that shares the budget.
  void shed(std::size_t bytes) {
    try {
      release_applied();
      if (!evict(bytes)) {
        flush_unless_busy();
      }
    } catch (const std::exception& cause) {
      flusher_.fail(cause);
    }
  }

  /// Runs on the cleaner's thread.
  bool catch_up() {
    GenerationNumber generation = 0;
    const bool flushed = gate_.try_borrow([&] {
      release_applied();
      generation = flush();
    });
    flusher_.wait_for(generation);
    flusher_.check_healthy();
    return flushed;
  }

  const std::shared_ptr<const Clock> clock_;
  const KeyGroupRange key_groups_;
  const std::unique_ptr<Database> database_;
  Capturer capturer_;  // the flusher's thread only
  Gate gate_;
  Table table_;  // guarded by the gate
  Flusher flusher_;
  BudgetShare share_;
  std::unique_ptr<Cleaner> cleaner_;
  ByteWriter result_;
};

}  // namespace

std::unique_ptr<Store> open_rocksdb_store(const StoreConfig& config) {
  return std::make_unique<RocksDbStore>(config, restore_database(config));
}

}  // namespace cairn::detail
