#include "cairn/raw_operator_state.h"

#include "engine/state/backend_core.h"

namespace cairn {
namespace {

void check_value(const std::string& value) {
  detail::check_size("value", value.size(), kMaxValueBytes);
}

}  // namespace

const std::vector<std::string>& RawOperatorList::get() const {
  core_->require_open();
  return state_->elements().read();
}

void RawOperatorList::add(std::string element) const {
  core_->require_open();
  check_value(element);
  state_->elements().write().push_back(std::move(element));
}

void RawOperatorList::assign(std::vector<std::string> elements) const {
  core_->require_open();
  std::ranges::for_each(elements, check_value);
  state_->elements().assign(std::move(elements));
}

const RawBroadcastState::Entries& RawBroadcastState::entries() const {
  core_->require_open();
  return state_->entries().read();
}

void RawBroadcastState::put(std::string key, std::string value) const {
  core_->require_open();
  detail::check_size("map key", key.size(), kMaxKeyBytes);
  check_value(value);
  state_->entries().write().insert_or_assign(std::move(key), std::move(value));
}

void RawBroadcastState::remove(const std::string& key) const {
  core_->require_open();
  state_->entries().write().erase(key);
}

void RawBroadcastState::clear() const {
  core_->require_open();
  state_->entries().assign({});
}

}  // namespace cairn
