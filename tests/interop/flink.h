#pragma once

#include "tests/support/process.h"
#include "tests/support/support.h"

namespace cairn::test {

/// Has a real Flink restore one of the jobs in tests/interop/flink from a savepoint, and returns
/// the state that it then holds as the sorted rows of `cairn dump`.
inline Strings rows_in_flink(const std::string& version, const std::string& job,
                             const fs::path& savepoint, const std::string& backend,
                             int parallelism) {
  const char* installed = std::getenv("CAIRN_FLINK_DIR");  // NOLINT(concurrency-mt-unsafe)
  INFO("`tools/dev interop` installs Flink and runs this test");
  REQUIRE(installed != nullptr);
  return lines_of(output_of({fs::path(CAIRN_SOURCE_DIR) / "tests/interop/flink/restore.sh",
                             fs::path(installed) / ("flink-" + version), job, savepoint, backend,
                             std::to_string(parallelism)}));
}

}  // namespace cairn::test
