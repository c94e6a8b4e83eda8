#pragma once

// What release 1.0 stored, in tests/fixtures/release-1.0.tar.xz. That file and the definitions that
// open it never change: a test that fails here shows that users' data would no longer open.

#include "tests/support/support.h"

namespace cairn::test {

/// A copy, since a test may write to it.
struct Frozen {
  Frozen() { fs::copy(fixture("release-1.0"), dir.path(), fs::copy_options::recursive); }

  /// What `cairn dump` printed for a sample.
  [[nodiscard]] Strings rows(const std::string& name) const {
    return sorted(lines_of(read_file(dir / (name + ".jsonl"))));
  }

  const TempDir dir;
};

}  // namespace cairn::test
