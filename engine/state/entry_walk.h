#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/state/handles.h"

namespace cairn::detail {

/// Writes an entry of a map or queue, or with no value erases it.
inline void write_entry(BackendCore& core, KeyedStateData& state, const Address& address,
                        std::string_view key, std::optional<std::string_view> value) {
  ++state.entry_writes;
  core.require_open();
  core.store.with_inlined([&](auto& store) { store.set_entry(state.id, address, key, value); });
}

/// Goes through the entries under one address, a batch at a time. When anything else writes to the
/// state, the batch is read again from after the last entry given.
class EntryWalk {
 public:
  using KeyAndValue = std::pair<std::string_view, std::string_view>;

  EntryWalk(std::shared_ptr<BackendCore> core, KeyedStateData& state, const Address& address,
            std::size_t first_batch = kUsualFirstBatch)
      : core_(std::move(core)),
        state_(&state),
        group_(address.group),
        address_(address.bytes),
        batch_limit_(first_batch),
        seen_writes_(state.entry_writes) {}

  void start_after(std::string_view key) { from_.assign(key).push_back('\0'); }

  /// The result is valid until the next call.
  std::optional<KeyAndValue> next() {
    core_->require_open();
    if (!ended_ &&
        (seen_writes_ != state_->entry_writes || (batch_.empty() && !batch_.is_last()))) {
      read_batch();
    }
    ended_ = batch_.empty();
    return ended_ ? std::nullopt : std::optional(batch_.take());
  }

  /// Changes or erases the entry that was given last. That does not make the batch stale.
  void rewrite(std::string_view key, std::optional<std::string_view> value) {
    write_entry(*core_, *state_, address(), key, value);
    ++seen_writes_;
  }

  [[nodiscard]] BackendCore& core() const { return *core_; }
  [[nodiscard]] const KeyedStateData& state() const { return *state_; }

 private:
  static constexpr std::size_t kUsualFirstBatch = 32;
  static constexpr std::size_t kLargestBatch = 1024;

  void read_batch() {
    if (const auto last = batch_.last_taken()) {
      start_after(*last);
    }
    // A loop that writes at every step would throw a large batch away each time.
    if (seen_writes_ != state_->entry_writes) {
      seen_writes_ = state_->entry_writes;
      batch_limit_ = 1;
    }
    batch_.reset(batch_limit_);
    batch_limit_ = std::min(batch_limit_ * 2, kLargestBatch);
    core_->store->scan(state_->id, address(), from_, batch_);
  }

  [[nodiscard]] Address address() const { return {group_, address_}; }

  std::shared_ptr<BackendCore> core_;
  KeyedStateData* state_;
  KeyGroup group_;
  std::string address_;
  std::string from_;
  EntryBatch batch_;
  std::size_t batch_limit_;
  std::uint64_t seen_writes_;
  bool ended_ = false;
};

}  // namespace cairn::detail
