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

/// The key that a backend's keyed state applies to, with its listeners.
class CurrentKey {
 public:
  void set(std::string_view bytes, KeyGroup group) {
    if (bytes.data() != bytes_.data() || bytes.size() != size_) [[likely]] {
      if (bytes_.size() < bytes.size() + kNamespaceRoom) [[unlikely]] {
        grow(bytes.size());
      }
      copy_bytes(bytes, bytes_.data());
      size_ = bytes.size();
    }
    group_ = group;
    selected_ = true;
    if (listeners_ != nullptr) [[unlikely]] {
      notify();
    }
  }

  static constexpr std::size_t kNamespaceRoom = 64;

  /// The key followed by a namespace of up to kNamespaceRoom bytes, which is an address without a
  /// copy of the key. The result is valid until the next call.
  std::string_view followed_by(std::string_view name_space) {
    copy_bytes(name_space, bytes_.data() + size_);
    return {bytes_.data(), size_ + name_space.size()};
  }
  void clear() { selected_ = false; }

  [[nodiscard]] bool selected() const { return selected_; }
  [[nodiscard]] RawKey get() const { return {{bytes_.data(), size_}, group_}; }

  KeyListenerId add_listener(std::function<void(RawKey)> listener);
  bool remove_listener(KeyListenerId id);
  void remove_listeners() { listeners_.reset(); }

 private:
  using Listener = std::pair<KeyListenerId, std::shared_ptr<std::function<void(RawKey)>>>;

  void notify() const;
  void grow(std::size_t key_bytes);

  bool selected_ = false;
  std::string bytes_;
  std::size_t size_ = 0;
  KeyGroup group_ = 0;

  // The list is replaced and never changed, so that a listener can add and remove listeners. It is
  // null if there are none.
  std::shared_ptr<const std::vector<Listener>> listeners_;
  std::uint64_t listeners_added_ = 0;
};

}  // namespace cairn::detail
