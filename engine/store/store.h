#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/snapshot/snapshot_data.h"
#include "engine/store/address.h"
#include "engine/store/entry_batch.h"
#include "formats/expiry.h"

namespace cairn::detail {

/// Called now and then during long work. It throws if the work is no longer wanted.
using CancelCheck = std::function<void()>;

/// A store's contents at a cut, as immutable local files. They go with this object.
class LocalFiles {
 public:
  virtual ~LocalFiles() = default;

  [[nodiscard]] virtual const std::filesystem::path& directory() const = 0;
  [[nodiscard]] virtual std::uint64_t bytes_of(StateId state) const = 0;

  /// Checks the files that no earlier capture has, and describes all. Paths are in `directory`.
  virtual std::vector<StoredFile> check(const CancelCheck& check_cancelled) = 0;
};

/// Bytes by state and address. State kinds, TTL and timers are written once, over this.
///
/// It is used by one thread at a time. What a read returns is valid until the next read, and may be
/// passed to a write.
class Store {
 public:
  virtual ~Store() = default;

  /// Adds the next state, which is empty.
  virtual void add_state(const StateInfo& state) = 0;

  /// From now on, expired data of the state is removed from disk within `cleanup_delay`.
  virtual void expire(StateId state, const Expiry& expiry,
                      std::chrono::milliseconds cleanup_delay) = 0;

  /// A hint that an address with this hash is about to be used.
  virtual void expect(StateId state, KeyGroup group, std::uint32_t hash) = 0;

  // Values and lists.
  virtual std::optional<std::string_view> get(StateId state, const Address& address) = 0;
  virtual void put(StateId state, const Address& address, std::string_view value) = 0;
  virtual void append(StateId state, const Address& address, std::string_view elements) = 0;
  virtual void erase(StateId state, const Address& address) = 0;

  // Maps and queues. Setting no value erases the entry.
  virtual std::optional<std::string_view> get_entry(StateId state, const Address& address,
                                                    std::string_view key) = 0;
  virtual void set_entry(StateId state, const Address& address, std::string_view key,
                         std::optional<std::string_view> value) = 0;
  virtual void scan(StateId state, const Address& address, std::string_view from,
                    EntryBatch& batch) = 0;

  // Cuts. Each returns at once, and its result holds exactly what was written before it.
  virtual std::shared_future<std::shared_ptr<LocalFiles>> cut_files() = 0;
  virtual std::shared_future<std::shared_ptr<KeyedSource>> cut_view() = 0;

  /// Finishes the cuts that are under way and stops. Reports a failure in the background.
  /// Destroying a store that was not closed cancels them instead.
  virtual void close() = 0;
};

}  // namespace cairn::detail
