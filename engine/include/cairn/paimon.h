#pragma once

// The component cairn::paimon, which writes Apache Paimon tables. See docs/paimon.md.

#include "cairn/paimon/sink.h"          // IWYU pragma: export
#include "cairn/paimon/stream_write.h"  // IWYU pragma: export
#include "cairn/paimon/table.h"         // IWYU pragma: export
