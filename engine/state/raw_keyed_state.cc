// What all keyed handles share: namespaces, addresses and listing keys.

#include "cairn/raw_state.h"
#include "engine/state/backend_core.h"
#include "formats/base/fail.h"
#include "formats/base/key_start.h"
#include "formats/base/quote.h"

namespace cairn {

using detail::fail;
using detail::quote;

namespace {

/// Walks a state's entries at a cut, and gives each key and namespace once.
class KeyWalk {
 public:
  KeyWalk(std::shared_ptr<detail::BackendCore> core, const detail::KeyedStateData& state)
      : core_(std::move(core)), state_(state), unread_(core_->settings.key_groups) {
    if (core_->settings.kind == BackendKind::batch) {
      fail(ErrorKind::misuse, "the batch backend lists no keys, since it holds one at a time");
    }
    if (!core_->settings.measure_key || !state.measure_namespace) {
      fail(ErrorKind::misuse,
           "cannot list the keys of state {}: its opaque key and namespace types need a measure "
           "function or a fixed length",
           quote(state.info.name));
    }
    const detail::FutureSource source = core_->open_store().cut_live_snapshot();
    now_ = core_->settings.clock->now();
    source_ = source.get();
    if (state.ttl && state.ttl->expired == Ttl::Expired::hidden) {
      expiry_ = state.expiry;
    }
  }

  std::optional<RawKeyAndNamespace> next() {
    core_->require_open();
    while (const std::optional<Entry> entry = next_visible()) {
      const std::string_view stored = entry->key.substr(prefix_.size());
      // The entries of a map are adjacent, and all start with its address.
      if (!address_.empty() && stored.starts_with(address_)) {
        continue;
      }
      const auto parts =
          state_.layout.split(stored, core_->settings.measure_key, state_.measure_namespace);
      address_ = stored.substr(0, stored.size() - parts.map_key.size());
      return RawKeyAndNamespace{{parts.key, unread_.first - 1}, parts.name_space};
    }
    return std::nullopt;
  }

 private:
  std::optional<Entry> next_visible() {
    while (cursor_ != nullptr || !unread_.empty()) {
      if (cursor_ == nullptr) {
        cursor_ = source_->read(unread_.first++, selection_);
        address_.clear();
      }
      const std::optional<Entry> entry = cursor_->next();
      if (!entry) {
        cursor_.reset();
      } else if (!expiry_ || expiry_->filter(entry->value, now_, unexpired_) != Verdict::drop) {
        return entry;
      }
    }
    return std::nullopt;
  }

  const std::shared_ptr<detail::BackendCore> core_;
  const detail::KeyedStateData& state_;
  const detail::GroupPrefix prefix_{core_->settings.partitioning.max_parallelism()};
  const detail::Selection selection_{{&state_.info, 1}};
  KeyGroupRange unread_;
  Timestamp now_ = 0;
  std::optional<detail::Expiry> expiry_;  // as at the cut, if the listing hides what has expired
  std::shared_ptr<detail::KeyedSource> source_;
  std::unique_ptr<Cursor> cursor_;
  std::string address_;
  std::string unexpired_;
};

}  // namespace

RawKeyedState::RawKeyedState(std::shared_ptr<detail::BackendCore> core,
                             detail::KeyedStateData& state)
    : core_(std::move(core)), state_(&state) {
  if (state.info.namespace_type.kind == TypeKind::none) {
    set_namespace(encode(NoNamespace{}));
  }
}

void RawKeyedState::set_namespace(std::string_view name_space) {
  if (has_namespace_ && detail::same_bytes(name_space, namespace_)) {
    return;
  }
  has_namespace_ = false;
  detail::check_size("namespace", name_space.size(), kMaxKeyBytes);
  if (const auto length = state_->namespace_bytes; length && *length != name_space.size()) {
    fail(ErrorKind::misuse, "a namespace of state {} has {} bytes, but its type has {}",
         quote(state_->info.name), name_space.size(), *length);
  }
  namespace_ = name_space;
  has_namespace_ = true;
}

void RawKeyedState::fail_without_namespace() const {
  fail(ErrorKind::misuse, "state {} has no current namespace; call set_namespace first",
       quote(state_->info.name));
}

void RawKeyedState::prefetch(std::span<const RawKey> keys) const {
  detail::Store& store = core_->open_store();
  if (!has_namespace_) {
    fail_without_namespace();
  }
  ByteWriter bytes;
  std::vector<detail::Address> addresses;
  std::vector<std::size_t> ends;
  for (const RawKey key : keys) {
    if (core_->settings.key_groups.contains(key.group) && key.bytes.size() <= kMaxKeyBytes) {
      state_->layout.write(key.bytes, namespace_, bytes);
      addresses.push_back({key.group, {}});
      ends.push_back(bytes.size());
    }
  }
  // The addresses point into the buffer only now, because it moves while it grows.
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const std::size_t start = i == 0 ? 0 : ends[i - 1];
    addresses[i].bytes = bytes.view().substr(start, ends[i] - start);
  }
  store.prefetch(state_->id, state_->info.kind, addresses);
}

Stream<RawKeyAndNamespace> RawKeyedState::keys_and_namespaces() const {
  return Stream<RawKeyAndNamespace>(
      [walk = std::make_shared<KeyWalk>(core_, *state_)] { return walk->next(); });
}

Stream<RawKey> RawKeyedState::keys() const {
  if (!has_namespace_) {
    fail_without_namespace();
  }
  return Stream<RawKey>(
      [all = keys_and_namespaces(), wanted = namespace_]() mutable -> std::optional<RawKey> {
        while (const auto found = all.next()) {
          if (found->name_space == wanted) {
            return found->key;
          }
        }
        return std::nullopt;
      });
}

}  // namespace cairn
