#include "engine/store/table/deferred_writes.h"

#include <algorithm>

#include "engine/store/table/paged_map.h"
#include "engine/store/table/values.h"

namespace cairn::detail {

void DeferredWrites::apply(const Write& write) {
  Cell cell = table_.cell_to_write(write.state, write.address);
  switch (write.kind) {
    case Write::Kind::put:
      put_value(cell, write.value);
      break;
    case Write::Kind::append:
      append_value(cell, write.value);
      break;
    case Write::Kind::erase:
      erase_value(cell);
      break;
    case Write::Kind::put_entry:
      PagedMap(cell).set(write.map_key, write.value);
      break;
    case Write::Kind::erase_entry:
      PagedMap(cell).set(write.map_key, std::nullopt);
      break;
  }
}

void DeferredWrites::defer(const Write& write, std::uint32_t mark) {
  table_.prefetch_slot(write.state, write.address.group, write.address.hash);
  if (next_ - oldest_ >= kCapacity / 2) {
    const Write& halfway = ring_[(next_ - (kCapacity / 2)) % kCapacity].write;
    table_.prefetch_record(halfway.state, halfway.address.group, halfway.address.hash);
  }
  if (next_ - oldest_ == kCapacity) {
    apply(ring_[oldest_++ % kCapacity].write);
  }
  marks_[next_ % kCapacity] = mark;
  Deferred& deferred = ring_[next_++ % kCapacity];
  char* end = deferred.bytes.data();
  const auto keep = [&](std::string_view bytes) {
    copy_bytes(bytes, end);
    return std::string_view(std::exchange(end, end + bytes.size()), bytes.size());
  };
  deferred.write = {write.kind,
                    write.state,
                    {write.address.group, write.address.hash, keep(write.address.bytes)},
                    keep(write.map_key),
                    keep(write.value)};
}

void DeferredWrites::apply_all_if_marked(std::uint32_t mark) {
  if (std::ranges::count(marks_, mark) > 0) {
    apply_all();
  }
}

void DeferredWrites::apply_all() {
  while (oldest_ != next_) {
    apply(ring_[oldest_++ % kCapacity].write);
  }
  marks_ = {};
}

}  // namespace cairn::detail
