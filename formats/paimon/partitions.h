#pragma once

#include "formats/paimon/manifests.h"
#include "formats/paimon/table_schema.h"

namespace cairn::paimon::detail {

/// What follows from a partition's serialized row. Its columns are text, integers or dates.
struct PartitionLayout {
  /// The folder of a bucket, relative to the table, as Java names it. Fails with `bad_input` on a
  /// value that can have no folder.
  [[nodiscard]] std::string folder(const BucketId& place) const;

  /// Over the partitions of all these entries.
  [[nodiscard]] Stats stats(std::span<const ManifestEntry> entries) const;

  std::vector<Column> columns = {};
  std::string default_name = {};  ///< For a value that is null or blank.
  bool dates_as_numbers = true;
};

}  // namespace cairn::paimon::detail
