#pragma once

#include <cstdint>
#include <string>

#include "cairn/snapshot.h"
#include "formats/checksum.h"
#include "formats/flink/group_stream.h"
#include "formats/manifest.h"

namespace cairn::detail {

/// Writes one subtask's canonical stream from a cursor for each of its key groups, in order. It
/// holds about a megabyte and one entry at a time.
class KeyedStreamWriter {
 public:
  /// Writes the header. It fills in the counts and checksums of `subtask`, which must outlive it,
  /// as must `append`.
  KeyedStreamWriter(SubtaskState& subtask, bool compress, const Storage::Append& append);

  void add_group(Cursor& entries);

  /// Returns the offset of each group.
  std::vector<std::uint64_t> finish();

 private:
  void move_ready(flink::GroupWriter& group, Checksum& checksum, bool first);

  SubtaskState& subtask_;
  const bool compress_;
  const Storage::Append& append_;
  std::string buffer_;
  std::uint64_t appended_bytes_ = 0;
  std::vector<std::uint64_t> offsets_;
};

}  // namespace cairn::detail
