#include "engine/store/undo_log.h"

namespace cairn::detail {

std::optional<std::string_view> UndoLog::keep(std::optional<std::string_view> found) {
  found_ = found.has_value();
  result_.clear();
  result_.write_bytes(found.value_or(""));
  return found_ ? std::optional(result_.view()) : std::nullopt;
}

std::optional<std::string_view> UndoLog::get(StateId state, const Address& address) {
  read_state_.reset();
  const auto found = keep(store_->get(state, address));
  read_address_.clear();
  read_address_.write_bytes(address.bytes);
  read_state_ = state;
  return found;
}

std::optional<std::string_view> UndoLog::get_entry(StateId state, const Address& address,
                                                   std::string_view key) {
  read_state_.reset();
  return keep(store_->get_entry(state, address, key));
}

void UndoLog::note(Kind kind, StateId state, const Address& address, std::string_view key,
                   std::optional<std::string_view> earlier) {
  const auto size_of = [](std::string_view bytes) {
    return static_cast<std::uint32_t>(bytes.size());
  };
  const std::string_view value = earlier.value_or("");
  // Both grow before either changes, so that they stay in step if memory runs out.
  if (steps_.size() == steps_.capacity()) {
    steps_.reserve((2 * steps_.size()) + 1);
  }
  char* const bytes = bytes_.extend(address.bytes.size() + key.size() + value.size());
  copy_bytes(address.bytes, bytes);
  copy_bytes(key, bytes + address.bytes.size());
  copy_bytes(value, bytes + address.bytes.size() + key.size());
  steps_.push_back({static_cast<std::uint32_t>(state), address.group, address.hash,
                    size_of(address.bytes), size_of(key), size_of(value), kind,
                    earlier.has_value()});
}

void UndoLog::note_value(StateId state, const Address& address) {
  if (std::exchange(read_state_, std::nullopt) == state && read_address_.view() == address.bytes) {
    note(Kind::value, state, address, {}, found_ ? std::optional(result_.view()) : std::nullopt);
  } else {
    note(Kind::value, state, address, {}, store_->get(state, address));
  }
}

void UndoLog::put(StateId state, const Address& address, std::string_view value) {
  note_value(state, address);
  store_->put(state, address, value);
}

void UndoLog::erase(StateId state, const Address& address) {
  note_value(state, address);
  store_->erase(state, address);
}

void UndoLog::append(StateId state, const Address& address, std::string_view elements) {
  read_state_.reset();
  note(Kind::append, state, address, {}, std::nullopt);
  store_->append(state, address, elements);
  steps_.back().value_size = static_cast<std::uint32_t>(elements.size());
}

void UndoLog::set_entry(StateId state, const Address& address, std::string_view key,
                        std::optional<std::string_view> value) {
  note(Kind::entry, state, address, key, store_->get_entry(state, address, key));
  store_->set_entry(state, address, key, value);
}

/// Elements expire from the front, so what was appended is still the end of the list.
void UndoLog::undo_append(StateId state, const Address& address, std::size_t added) {
  const std::string_view list = store_->get(state, address).value_or("");
  if (list.size() > added) {
    store_->put(state, address, list.substr(0, list.size() - added - 1));
  } else {
    store_->erase(state, address);
  }
}

void UndoLog::undo() {
  read_state_.reset();
  for (; !steps_.empty(); steps_.pop_back()) {
    const Step& step = steps_.back();
    const std::size_t value_size = step.existed ? step.value_size : 0;
    const std::size_t start = bytes_.size() - step.address_size - step.key_size - value_size;
    ByteReader in(bytes_.view().substr(start));
    const Address address{step.group, step.hash, in.read_bytes(step.address_size)};
    const std::string_view key = in.read_bytes(step.key_size);
    const auto earlier = step.existed ? std::optional(in.rest()) : std::nullopt;
    if (step.kind == Kind::entry) {
      store_->set_entry(step.state, address, key, earlier);
    } else if (earlier) {
      store_->put(step.state, address, *earlier);
    } else if (step.kind == Kind::value) {
      store_->erase(step.state, address);
    } else if (step.value_size > 0) {
      undo_append(step.state, address, step.value_size);
    }
    bytes_.truncate(start);
  }
}

}  // namespace cairn::detail
