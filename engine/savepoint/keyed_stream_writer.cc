#include "engine/savepoint/keyed_stream_writer.h"

#include "engine/storage/stored_files.h"
#include "formats/fail.h"
#include "formats/flink/snappy_frames.h"
#include "formats/flink/stream_headers.h"
#include "formats/json_text.h"

namespace cairn::detail {

KeyedStreamWriter::KeyedStreamWriter(SubtaskState& subtask, bool compress,
                                     const Storage::Append& append)
    : subtask_(subtask),
      compress_(compress),
      append_(append),
      buffer_(flink::keyed_header(subtask.key_type, subtask.keyed_states, compress)) {
  for (StateInfo& state : subtask.keyed_states) {
    state.bytes = 0;
    state.entries = 0;
  }
}

void KeyedStreamWriter::add_group(Cursor& entries) {
  const std::uint64_t start = appended_bytes_ + buffer_.size();
  const auto is_untouched = [&] { return appended_bytes_ + buffer_.size() == start; };
  flink::GroupWriter group;
  Checksum checksum;
  while (const auto entry = entries.next()) {
    StateInfo& state = subtask_.keyed_states[entry->state];
    if (entry->value.size() > kMaxValueBytes) {
      fail(ErrorKind::incompatible, "a list in state {} has grown to {} bytes, and the limit is {}",
           quote(state.name), entry->value.size(), kMaxValueBytes);
    }
    state.bytes += entry->key.size() + entry->value.size();
    state.entries = state.entries.value_or(0) + 1;
    group.add({entry->state, entry->key, entry->value});
    if (group.ready().size() >= kChunkBytes) {
      move_ready(group, checksum, is_untouched());
    }
  }
  group.finish();
  if (!group.ready().empty()) {
    move_ready(group, checksum, is_untouched());
  }
  offsets_.push_back(is_untouched() ? 0 : start);
  subtask_.key_group_checksums.push_back(checksum.value());
}

void KeyedStreamWriter::move_ready(flink::GroupWriter& group, Checksum& checksum, bool first) {
  const std::size_t before = buffer_.size();
  if (compress_) {
    buffer_ += first ? flink::kSnappyStreamMarker : "";
    flink::append_snappy_chunks(group.ready(), buffer_);
  } else {
    buffer_ += group.ready();
  }
  group.drop_ready();
  checksum.add(std::string_view(buffer_).substr(before));
  if (buffer_.size() >= kChunkBytes) {
    append_(buffer_);
    appended_bytes_ += buffer_.size();
    buffer_.clear();
  }
}

std::vector<std::uint64_t> KeyedStreamWriter::finish() {
  append_(buffer_);
  return std::move(offsets_);
}

}  // namespace cairn::detail
