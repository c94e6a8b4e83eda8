#pragma once

#include <memory>

#include "engine/snapshot/snapshot_data.h"
#include "formats/flink/metadata.h"

namespace cairn::detail {

/// Reads one subtask's canonical stream. A key group is checked against its checksum in `subtask`
/// before the first of its entries is given out.
std::shared_ptr<KeyedSource> canonical_source(std::shared_ptr<Storage> storage,
                                              const flink::KeyedHandle& handle,
                                              const SubtaskState& subtask, bool compressed);

}  // namespace cairn::detail
