#include "engine/table/records/deferred_writes.h"

#include <algorithm>

namespace cairn::detail {

void DeferredWrites::apply_oldest() {
  const Deferred& own = ring_[oldest_++ % kCapacity];
  const char* const key = own.bytes.data() + own.address_size;
  apply({own.kind,
         own.state,
         {own.group, {own.bytes.data(), own.address_size}},
         {key, own.key_size},
         {key + own.key_size, own.value_size}},
        own.hash);
}

void DeferredWrites::advance() {
  if (next_ - oldest_ > kCapacity / 2) {
    const Deferred& halfway = ring_[(next_ - 1 - (kCapacity / 2)) % kCapacity];
    table_.subtable(halfway.state, halfway.group).prefetch_record(halfway.hash);
  }
  if (next_ - oldest_ == kCapacity) {
    apply_oldest();
  }
}

void DeferredWrites::apply_all_if_any_has(std::uint32_t fingerprint) {
  if (std::ranges::count(fingerprints_, fingerprint) > 0) {
    apply_all();
  }
}

void DeferredWrites::apply_all() {
  while (oldest_ != next_) {
    apply_oldest();
  }
  fingerprints_ = {};
}

}  // namespace cairn::detail
