#pragma once

#include "cairn/inspect.h"

namespace cairn::columnar {

/// Writes the rows of `dump` as a Parquet file for each state, with typed columns, and returns
/// their paths. `options.format` has no effect. `directory` must not exist, and appears whole or
/// not at all. Any thread may call it.
std::vector<std::filesystem::path> dump_parquet(const Snapshot& snapshot,
                                                const std::filesystem::path& directory,
                                                const DumpOptions& options = {});

}  // namespace cairn::columnar
