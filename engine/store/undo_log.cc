#include "engine/store/undo_log.h"

#include <map>
#include <tuple>

#include "engine/support/assert.h"
#include "formats/cairn/entry_layout.h"

namespace cairn::detail {

std::optional<std::string_view> UndoLog::copy_result(std::optional<std::string_view> found) {
  found_ = found.has_value();
  result_.clear();
  result_.write_bytes(found.value_or(""));
  return found_ ? std::optional(result_.view()) : std::nullopt;
}

std::optional<std::string_view> UndoLog::get(StateId state, const Address& address) {
  read_state_.reset();
  const auto found = copy_result(store_.get(state, address));
  read_address_.clear();
  read_address_.write_bytes(address.bytes);
  read_state_ = state;
  return found;
}

std::optional<std::string_view> UndoLog::get_entry(StateId state, const Address& address,
                                                   std::string_view key) {
  read_state_.reset();
  return copy_result(store_.get_entry(state, address, key));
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
  steps_.push_back({static_cast<std::uint32_t>(state), address.group, size_of(address.bytes),
                    size_of(key), size_of(value), kind, earlier.has_value()});
}

void UndoLog::note_value(StateId state, const Address& address) {
  if (std::exchange(read_state_, std::nullopt) == state && read_address_.view() == address.bytes) {
    note(Kind::value, state, address, {}, found_ ? std::optional(result_.view()) : std::nullopt);
  } else {
    note(Kind::value, state, address, {}, store_.get(state, address));
  }
}

void UndoLog::put(StateId state, const Address& address, std::string_view value) {
  note_value(state, address);
  store_.put(state, address, value);
}

void UndoLog::erase(StateId state, const Address& address) {
  note_value(state, address);
  store_.erase(state, address);
}

void UndoLog::append(StateId state, const Address& address, std::string_view elements) {
  // A merge of namespaces, or a host with its own timestamps, can append what has already expired.
  if (const Expiry* expiry = expiry_of_(state);
      expiry != nullptr && expiry->filter(elements, marked_at_, unexpired_) != Verdict::keep) {
    note_value(state, address);
    store_.append(state, address, elements);
    return;
  }
  read_state_.reset();
  note(Kind::append, state, address, {}, std::nullopt);
  store_.append(state, address, elements);
  steps_.back().value_size = static_cast<std::uint32_t>(elements.size());
}

void UndoLog::set_entry(StateId state, const Address& address, std::string_view key,
                        std::optional<std::string_view> value) {
  note(Kind::entry, state, address, key, store_.get_entry(state, address, key));
  store_.set_entry(state, address, key, value);
}

void UndoLog::truncate_list(StateId state, const Address& address, std::size_t bytes) {
  const std::string_view list = store_.get(state, address).value_or("");
  // The first append to an empty list brought no separator, though `bytes` counts one.
  if (list.size() + 1 == bytes) {
    store_.erase(state, address);
    return;
  }
  CAIRN_ASSERT(list.size() > bytes && list[list.size() - bytes] == kListSeparator,
               "what was appended under a mark is still the end of its list");
  store_.put(state, address, list.substr(0, list.size() - bytes));
}

void UndoLog::undo() {
  const Overdraft overdraft(store_);
  read_state_.reset();

  // How many bytes to cut off each list, by state, key group and address.
  std::map<std::tuple<StateId, KeyGroup, std::string_view>, std::size_t> truncations;
  std::size_t end = bytes_.size();
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    const std::size_t value_size = step->existed ? step->value_size : 0;
    const std::size_t size = std::size_t{step->address_size} + step->key_size + value_size;
    end -= size;
    ByteReader in(bytes_.view().substr(end, size));
    const Address address{step->group, in.read_bytes(step->address_size)};
    const std::string_view key = in.read_bytes(step->key_size);
    const auto earlier = step->existed ? std::optional(in.rest()) : std::nullopt;
    const std::tuple list{StateId{step->state}, address.group, address.bytes};
    if (step->kind == Kind::entry) {
      store_.set_entry(step->state, address, key, earlier);
    } else if (step->kind == Kind::value) {
      truncations.erase(list);  // the earlier value replaces the later appends too
      if (earlier) {
        store_.put(step->state, address, *earlier);
      } else {
        store_.erase(step->state, address);
      }
    } else if (step->value_size > 0) {  // an append that failed has added nothing
      truncations[list] += sizeof kListSeparator + step->value_size;
    }
  }
  for (const auto& [list, bytes] : truncations) {
    const auto& [state, group, address] = list;
    truncate_list(state, {group, address}, bytes);
  }
  steps_.clear();
  bytes_.clear();
}

}  // namespace cairn::detail
