#include "engine/state/current_key.h"

#include <algorithm>
#include <string>

namespace cairn::detail {

void CurrentKey::grow(std::size_t key_bytes) { bytes_.resize(key_bytes + kNamespaceRoom); }

void CurrentKey::notify() const {
  const auto listeners = listeners_;
  const std::string key(get().bytes);
  const KeyGroup group = group_;
  for (const auto& [id, listener] : *listeners) {
    // An earlier listener may have removed this one.
    if (listeners_ == listeners ||
        (listeners_ != nullptr && std::ranges::count(*listeners_, id, &Listener::first) > 0)) {
      (*listener)({key, group});
    }
  }
}

KeyListenerId CurrentKey::add_listener(std::function<void(RawKey)> listener) {
  auto listeners = listeners_ != nullptr ? *listeners_ : std::vector<Listener>();
  const auto id = static_cast<KeyListenerId>(++listeners_added_);
  listeners.emplace_back(id, std::make_shared<std::function<void(RawKey)>>(std::move(listener)));
  listeners_ = std::make_shared<std::vector<Listener>>(std::move(listeners));
  return id;
}

bool CurrentKey::remove_listener(KeyListenerId id) {
  auto listeners = listeners_ != nullptr ? *listeners_ : std::vector<Listener>();
  const bool removed =
      std::erase_if(listeners, [&](const Listener& each) { return each.first == id; }) > 0;
  listeners_ =
      listeners.empty() ? nullptr : std::make_shared<std::vector<Listener>>(std::move(listeners));
  return removed;
}

}  // namespace cairn::detail
