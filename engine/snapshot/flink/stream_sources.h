#pragma once

#include "engine/snapshot/keyed_source.h"
#include "engine/storage/region.h"
#include "formats/flink/header_reader.h"

// Keyed state that lies in one stream, with an offset for each key group.

namespace cairn::detail {

struct KeyedStream {
  Region bytes;
  flink::KeyedHandle handle;
  std::uint32_t max_parallelism = 0;
  bool may_go_on = false;  ///< With key groups that the handle has been cut to leave out.
};

/// The header of a canonical or heap stream, which ends where the first key group starts.
Region header_of(const KeyedStream& stream);

/// Whether a stream whose handle does not say is the heap backend's.
bool has_heap_layout(const KeyedStream& stream);

/// `checksums` are those of a stream that Cairn wrote, which is then known to be sorted. A key
/// group is checked against its own before the first of its entries is given out.
std::shared_ptr<KeyedSource> canonical_source(const KeyedStream& stream,
                                              const flink::KeyedHeader& header,
                                              std::vector<std::uint64_t> checksums = {});

std::shared_ptr<KeyedSource> heap_source(const KeyedStream& stream,
                                         const flink::KeyedHeader& header);

struct RawTimers {
  std::vector<StateInfo> queues;
  std::shared_ptr<KeyedSource> source;  ///< Has the timers after the entries of `other_state`.
};

/// Gives nullopt unless the raw keyed state is heap timers that Cairn can read. `other_state` may
/// be null.
std::optional<RawTimers> with_raw_timers(const KeyedStream& stream,
                                         std::shared_ptr<KeyedSource> other_state);

}  // namespace cairn::detail
