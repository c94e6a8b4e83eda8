#include "engine/table/records/deferred_writes.h"

#include <algorithm>

namespace cairn::detail {

void DeferredWrites::apply_up_to(std::size_t end) {
  while (oldest_ < end) {
    const Deferred& own = at(oldest_++);
    --waiting_[own.fingerprint % waiting_.size()];
    const char* const key = own.bytes.data() + own.address_size;
    apply({own.kind,
           own.state,
           {own.group, {own.bytes.data(), own.address_size}},
           {key, own.key_size},
           {key + own.key_size, own.value_size}},
          own.hash);
  }
}

void DeferredWrites::prefetch_buckets(std::size_t from) {
  for (std::size_t number = std::max(from, oldest_); number < next_; ++number) {
    const Deferred& own = at(number);
    table_.subtable(own.state, own.group).prefetch_bucket(own.hash);
  }
}

void DeferredWrites::advance() {
  const auto batches_back = [&](std::size_t batches) {
    return next_ - std::min(next_ - oldest_, batches * kBatch);
  };
  prefetch_buckets(batches_back(1));
  for (std::size_t number = batches_back(2); number < batches_back(1); ++number) {
    const Deferred& own = at(number);
    table_.subtable(own.state, own.group).prefetch_record(own.hash);
  }
  apply_up_to(batches_back(2));
}

void DeferredWrites::apply_all() {
  prefetch_buckets(next_ - (next_ % kBatch));
  apply_up_to(next_);
}

}  // namespace cairn::detail
