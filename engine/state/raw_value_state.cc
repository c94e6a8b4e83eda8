#include "cairn/raw_state.h"
#include "engine/state/backend_core.h"

namespace cairn {
namespace {

void put_stamped(const RawValueState& handle, const detail::Address& address, Timestamp now,
                 std::string_view value) {
  detail::BackendCore& core = handle.core();
  core.value_buffer.clear();
  core.write_stamped(now, value);
  core.store->put(handle.state().id, address, core.value_buffer.view());
}

}  // namespace

std::optional<std::string_view> RawValueState::get() const {
  const detail::Address where = address();
  const auto stored = core().store->get(state().id, where);
  if (!stored || !state().ttl) {
    return stored;
  }
  const Timestamp now = core().clock->now();
  const auto reading = state().read(*stored, now);
  const std::string_view value = stored->substr(detail::kStampBytes);
  if (reading.erase) {
    core().store->erase(state().id, where);
  } else if (reading.refresh) {
    put_stamped(*this, where, now, value);
  }
  return reading.visible ? std::optional(value) : std::nullopt;
}

void RawValueState::put(std::string_view value) const {
  const detail::Address where = address();
  detail::check_size("value", state().stamp_bytes() + value.size(), kMaxValueBytes);
  if (state().ttl) {
    put_stamped(*this, where, core().clock->now(), value);
  } else {
    core().store->put(state().id, where, value);
  }
}

void RawValueState::clear() const {
  const detail::Address where = address();
  core().store->erase(state().id, where);
}

}  // namespace cairn
