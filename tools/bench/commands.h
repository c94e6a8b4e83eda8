#pragma once

#include <cstddef>
#include <filesystem>

namespace cairn::bench {

/// Times the `cairn` program, which must lie beside this one, on checkpoints and savepoints of
/// 200 MB and 2 GB, and prints each command's speed and peak memory.
void measure_commands(const std::filesystem::path& directory, std::size_t divisor);

}  // namespace cairn::bench
