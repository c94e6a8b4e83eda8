#pragma once

#include "engine/state/backend_core.h"

// The way from a handle to an address is inline. An operation waits for a cache miss, and the
// fewer instructions lie between those of one operation and the next, the more of them overlap.

namespace cairn {

[[gnu::always_inline]] inline detail::Address RawKeyedState::address() const {
  detail::BackendCore& core = *core_;
  const RawKey key = core.require_key();
  if (!has_namespace_) [[unlikely]] {
    fail_without_namespace();
  }
  if (state_->layout.is_plain() && namespace_.size() <= detail::CurrentKey::kNamespaceRoom)
      [[likely]] {
    return {key.group, core.key.followed_by(namespace_)};
  }
  return {key.group, detail::join_address(*state_, key.bytes, namespace_, core.buffers.address)};
}

}  // namespace cairn
