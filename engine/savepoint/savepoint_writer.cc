#include <algorithm>

#include "cairn/savepoint.h"
#include "engine/savepoint/entry_transformer.h"
#include "engine/savepoint/keyed_stream_writer.h"
#include "engine/snapshot/filtered_cursor.h"
#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/scratch_directory.h"
#include "engine/storage/stored_files.h"
#include "engine/support/log.h"
#include "formats/fail.h"
#include "formats/flink/stream_headers.h"

namespace cairn {
namespace detail {
namespace {

class SavepointWriter {
 public:
  SavepointWriter(const Snapshot& from, const SavepointOptions& options, Storage& storage)
      : from_(from),
        options_(options),
        storage_(storage),
        metadata_{from.info().id},
        description_{{from.info().id, from.info().time}, {}, options.compress} {}

  void write() {
    for (const OperatorInfo& op : from_.info().operators) {
      metadata_.operators.push_back({flink::operator_id(op.name), op.partitioning.parallelism(),
                                     op.partitioning.max_parallelism()});
      for (const Part& part : from_.data().parts_of(op.name)) {
        write_subtask(op, part.subtask);
      }
    }
    write_file(kFlinkMetadata, serialize(metadata_));
    write_file(kSavepointDescription, serialize(description_));
  }

 private:
  void write_subtask(const OperatorInfo& op, const SubtaskState& stored) {
    // Flink insists on its own ranges, which a host's subtasks may not have had.
    SubtaskState subtask{op.name, stored.index, op.partitioning,
                         op.partitioning.key_groups_of(stored.index), op.key_type};
    flink::SubtaskMetadata handles{stored.index};

    std::ranges::copy_if(op.states, std::back_inserter(subtask.keyed_states), is_keyed,
                         &StateInfo::kind);
    if (!subtask.keyed_states.empty()) {
      handles.keyed_state = write_keyed_stream(op, subtask);
    }
    if (!stored.operator_states.empty()) {
      auto [bytes, parts] = flink::operator_state_stream(stored.operator_states);
      handles.operator_state = {std::move(parts),
                                write_file(operator_stream_path(op.id, stored.index), bytes)};
    }
    for (const OperatorState& state : stored.operator_states) {
      subtask.operator_states.push_back({state.info, std::make_shared<Elements>()});
    }
    metadata_.operators.back().subtasks.push_back(std::move(handles));
    description_.checkpoint.subtasks.push_back(std::move(subtask));
  }

  flink::KeyedHandle write_keyed_stream(const OperatorInfo& op, SubtaskState& subtask) {
    std::optional<EntryTransformer> transformer;
    if (options_.transformer) {
      transformer.emplace(op, options_.transformer);
    }
    flink::KeyedHandle handle{subtask.key_groups};
    handle.stream = write_file(keyed_stream_path(op.id, subtask.index), [&](const auto& append) {
      KeyedStreamWriter stream(subtask, options_.compress, append);
      for_each_group(from_, op, subtask.key_groups, std::nullopt,
                     [&](KeyGroup /*group*/, std::unique_ptr<Cursor> entries) {
                       if (transformer) {
                         entries = filtered(std::move(entries), std::cref(*transformer));
                       }
                       stream.add_group(*entries);
                     });
      handle.offsets = stream.finish();
    });
    return handle;
  }

  flink::StreamHandle write_file(const std::string& path, const Storage::Content& content) {
    return {path, description_.files.emplace_back(create_new(storage_, path, content)).size};
  }

  flink::StreamHandle write_file(const std::string& path, const std::string& bytes) {
    return write_file(path, [&](const Storage::Append& append) { append(bytes); });
  }

  const Snapshot& from_;
  const SavepointOptions& options_;
  Storage& storage_;
  flink::Metadata metadata_;
  SavepointContents description_;
};

}  // namespace
}  // namespace detail

Snapshot write_savepoint(const Snapshot& from, const std::filesystem::path& directory,
                         const SavepointOptions& options) {
  const std::filesystem::path target = detail::absolute_path(directory);
  const auto refuse_existing = [&] {
    detail::fail(ErrorKind::misuse, "cannot write a savepoint to {}: it exists already",
                 target.native());
  };
  if (detail::path_exists(target)) {
    refuse_existing();
  }
  detail::with_context("cannot write a savepoint", [&] { detail::require_complete(from.info()); });

  const detail::ScratchDirectory scratch(target.parent_path());
  const std::filesystem::path unfinished = scratch.path() / "savepoint";
  detail::SavepointWriter(from, options, *local_storage(unfinished)).write();
  if (!detail::rename_if_absent(unfinished, target)) {
    refuse_existing();
  }
  detail::sync_path(target.parent_path());
  detail::log(LogLevel::info, "wrote savepoint {}", target.native());
  return Snapshot::open(target);
}

}  // namespace cairn
