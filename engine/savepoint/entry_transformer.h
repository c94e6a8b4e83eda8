#pragma once

#include <string>
#include <vector>

#include "cairn/savepoint.h"
#include "engine/snapshot/entry_splitter.h"

namespace cairn::detail {

/// Applies a user's transformer, which sees single items, to the stored entries of one operator.
class EntryTransformer {
 public:
  /// Both arguments must outlive it.
  EntryTransformer(const OperatorInfo& op, const SnapshotTransformer& transformer);

  Verdict operator()(const Entry& entry, std::string& replacement) const;

 private:
  const OperatorInfo& op_;
  const SnapshotTransformer& transformer_;
  std::vector<EntrySplitter> splitters_;
};

}  // namespace cairn::detail
