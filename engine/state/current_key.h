#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cairn/raw_backend.h"

namespace cairn::detail {

/// It takes different halves, so that a namespace which equals the key does not cancel it out.
inline std::uint32_t address_hash(std::uint64_t key_hash, std::uint64_t namespace_hash) {
  return static_cast<std::uint32_t>(key_hash ^ (namespace_hash >> 32));
}

/// The selected key with its hash, and those who want to hear of it.
class CurrentKey {
 public:
  CurrentKey();

  /// `hash` is that of its bytes.
  void set(RawKey key, std::uint64_t hash);
  void clear() { selected_ = false; }

  [[nodiscard]] bool selected() const { return selected_; }
  [[nodiscard]] RawKey get() const { return {bytes_.view(), group_}; }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

  /// The hash that keys get. Its seed is random, so that no input can be made to collide.
  [[nodiscard]] std::uint64_t hash_of(std::string_view bytes) const;

  KeyListenerId add_listener(std::function<void(RawKey)> listener);
  bool remove_listener(KeyListenerId id);
  void remove_listeners() { listeners_.reset(); }

 private:
  using Listener = std::pair<KeyListenerId, std::shared_ptr<std::function<void(RawKey)>>>;

  void notify() const;

  const std::uint64_t seed_;
  bool selected_ = false;
  ByteWriter bytes_;
  KeyGroup group_ = 0;
  std::uint64_t hash_ = 0;

  // Replaced and never changed, so that a listener can add and remove them. Null if there are none.
  std::shared_ptr<const std::vector<Listener>> listeners_;
  std::uint64_t listeners_added_ = 0;
};

}  // namespace cairn::detail
