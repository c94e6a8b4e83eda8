// Tells the formats apart.

#include "engine/snapshot/open.h"

#include <algorithm>

#include "engine/snapshot/checkpoint_reader.h"
#include "engine/snapshot/paths.h"
#include "engine/snapshot/savepoint_reader.h"
#include "engine/storage/posix.h"
#include "engine/storage/stored_files.h"
#include "formats/fail.h"

namespace cairn {
namespace detail {
namespace {

Found find_by_file(const fs::path& file) {
  const std::string name = file.filename();
  if (name == kFlinkMetadata || name == kSavepointDescription) {
    return find_snapshots(file.parent_path());
  }
  const auto slot = slot_of(name);
  if (!slot || file.parent_path().filename() != kManifestFolder) {
    fail(ErrorKind::not_found,
         "{} is neither a savepoint's {} nor a manifest in a checkpoint directory", file.native(),
         kFlinkMetadata);
  }
  return {Found::Kind::manifest, local_storage(file.parent_path().parent_path()), *slot};
}

}  // namespace

Found find_snapshots(const Location& where) {
  const std::shared_ptr<Storage>& storage = where.storage();
  if (const auto path = storage->local_path("")) {
    std::error_code error;
    const fs::path real = fs::canonical(*path, error);
    if (error) {
      fail_io("open", *path, error.value());
    }
    if (!fs::is_directory(real, error)) {
      return find_by_file(real);
    }
  }
  const std::vector<std::string> names = storage->list("");
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  if (has(kSavepointDescription)) {
    return {Found::Kind::savepoint, storage};
  }
  if (has(kManifestFolder) || names.empty()) {
    return {Found::Kind::checkpoints, storage};
  }
  if (has(kFlinkMetadata)) {
    fail(ErrorKind::incompatible,
         "{} has no {} file, and this version reads only snapshots that Cairn wrote",
         storage->location(), kSavepointDescription);
  }
  fail(ErrorKind::not_found, "{} is neither a savepoint nor a checkpoint directory{}",
       storage->location(), has("checkpoints") ? "; try its checkpoints/ folder" : "");
}

}  // namespace detail

using detail::fail;
using detail::Found;

Snapshot Snapshot::open(const Location& where, std::optional<CheckpointId> id) {
  const Found found = detail::find_snapshots(where);
  if (found.kind == Found::Kind::checkpoints) {
    return pick_checkpoint(detail::read_directory(found.storage), *found.storage, id);
  }
  Snapshot snapshot = found.kind == Found::Kind::savepoint
                          ? detail::open_savepoint(found.storage)
                          : detail::open_checkpoint(found.storage, found.slot);
  if (id && *id != snapshot.info().id) {
    fail(ErrorKind::not_found, "{} holds checkpoint {}, not {}", snapshot.info().location,
         snapshot.info().id, *id);
  }
  return snapshot;
}

std::vector<ListedCheckpoint> list_checkpoints(const Location& directory) {
  const Found found = detail::find_snapshots(directory);
  if (found.kind != Found::Kind::checkpoints) {
    fail(ErrorKind::not_found, "{} is one snapshot, not a directory of checkpoints",
         directory.storage()->location());
  }
  std::vector<ListedCheckpoint> listed;
  for (const auto& item : detail::read_directory(found.storage).items) {
    listed.push_back({item.id, detail::locate(*found.storage, detail::manifest_path(item.slot)),
                      item.pinned, item.snapshot, item.problem ? item.problem->what() : ""});
  }
  return listed;
}

}  // namespace cairn
