#include "engine/snapshot/savepoint_reader.h"

#include <algorithm>

#include "engine/snapshot/canonical_source.h"
#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/stored_files.h"
#include "formats/fail.h"
#include "formats/flink/metadata.h"
#include "formats/flink/stream_headers.h"

namespace cairn::detail {
namespace {

[[noreturn]] void fail_mismatch(const Storage& storage) {
  fail(ErrorKind::damaged, "{} does not describe the same savepoint as {}",
       locate(storage, kSavepointDescription), kFlinkMetadata);
}

template <typename Items, typename Value, typename Field>
const auto& find_in(const Storage& storage, const Items& items, const Value& value, Field field) {
  const auto found = std::ranges::find(items, value, field);
  if (found == items.end()) {
    fail_mismatch(storage);
  }
  return *found;
}

std::string read_file(Storage& storage, const SavepointContents& savepoint,
                      const std::string& path) {
  std::string bytes;
  read_checked(storage, find_in(storage, savepoint.files, path, &StoredFile::path),
               [&](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

Part read_part(const std::shared_ptr<Storage>& storage, const SavepointContents& savepoint,
               const flink::Metadata& metadata, SubtaskState subtask) {
  const auto& op = find_in(*storage, metadata.operators, flink::operator_id(subtask.operator_name),
                           &flink::OperatorMetadata::id);
  const auto& handles =
      find_in(*storage, op.subtasks, subtask.index, &flink::SubtaskMetadata::index);
  if (handles.operator_state) {
    const std::string stream = read_file(*storage, savepoint, handles.operator_state->stream.path);
    for (OperatorState& state : subtask.operator_states) {
      state.elements = std::make_shared<Elements>(
          flink::read_elements(stream, handles.operator_state->parts, state.info.name));
    }
  } else if (!subtask.operator_states.empty()) {
    fail_mismatch(*storage);
  }
  if (subtask.keyed_states.empty()) {
    return {std::move(subtask), nullptr};
  }
  if (!handles.keyed_state || handles.keyed_state->key_groups != subtask.key_groups ||
      subtask.key_group_checksums.size() != subtask.key_groups.size()) {
    fail_mismatch(*storage);
  }
  // Only a path that the description lists is known to stay inside the savepoint.
  find_in(*storage, savepoint.files, handles.keyed_state->stream.path, &StoredFile::path);
  auto keyed = canonical_source(storage, *handles.keyed_state, subtask, savepoint.compressed);
  return {std::move(subtask), std::move(keyed)};
}

}  // namespace

Snapshot open_savepoint(const std::shared_ptr<Storage>& storage) {
  const std::string description = read_whole(*storage, kSavepointDescription);
  const SavepointContents savepoint =
      with_context("cannot read " + locate(*storage, kSavepointDescription),
                   [&] { return parse_savepoint(description); });
  const std::string metadata_bytes = read_file(*storage, savepoint, kFlinkMetadata);
  const flink::Metadata metadata =
      with_context("cannot read " + locate(*storage, kFlinkMetadata),
                   [&] { return flink::parse_metadata(metadata_bytes); });

  SnapshotData data{{SnapshotKind::savepoint, savepoint.checkpoint.id, savepoint.checkpoint.time_ms,
                     storage->location(), description.size()}};
  for (const StoredFile& file : savepoint.files) {
    data.info.bytes += file.size;
    data.files.push_back({storage, file});
  }
  data.info.added_bytes = data.info.bytes;
  for (const SubtaskState& subtask : savepoint.checkpoint.subtasks) {
    data.parts.push_back(read_part(storage, savepoint, metadata, subtask));
  }
  return make_snapshot(std::move(data));
}

}  // namespace cairn::detail
