#pragma once

// Stateful processors of Arrow record batches. Link cairn::columnar; docs/columnar.md is the
// manual.

#include "cairn/columnar/file_runner.h"   // IWYU pragma: export
#include "cairn/columnar/group_runner.h"  // IWYU pragma: export
#include "cairn/columnar/parquet_dump.h"  // IWYU pragma: export
#include "cairn/columnar/query.h"         // IWYU pragma: export
