#pragma once

#include "engine/snapshot/flink/flink_files.h"

namespace cairn::detail {

/// Opens a checkpoint or savepoint that Flink wrote. It reads the metadata, the headers and the
/// operator state.
Snapshot open_flink_snapshot(const FlinkFiles& files);

/// Opens a savepoint that Cairn wrote, which has checksums and its own types beside Flink's files.
Snapshot open_savepoint(const std::shared_ptr<Storage>& storage);

}  // namespace cairn::detail
