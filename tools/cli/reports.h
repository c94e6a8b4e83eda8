#pragma once

#include <vector>

#include "cairn/inspect.h"
#include "cairn/snapshot.h"

// What the commands print, for people and for programs. JSON fields are only ever added.

namespace cairn::cli {

void print_text(const std::vector<ListedCheckpoint>& checkpoints);
void print_text(const SnapshotInfo& snapshot);
void print_text(const VerifyReport& report);

struct Conversion {
  const SnapshotInfo& from;
  const SnapshotInfo& savepoint;
};
void print_text(const Conversion& conversion);

void print_json(const std::vector<ListedCheckpoint>& checkpoints);
void print_json(const SnapshotInfo& snapshot);
void print_json(const VerifyReport& report);
void print_json(const Conversion& conversion);

}  // namespace cairn::cli
