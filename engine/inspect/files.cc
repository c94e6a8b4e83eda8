#include <algorithm>

#include "cairn/inspect.h"
#include "engine/snapshot/flink/flink_files.h"
#include "engine/snapshot/open.h"
#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/storage/stored_files.h"
#include "formats/fail.h"

namespace cairn {
namespace detail {
namespace {

NeededFile describe_file(const std::string& recorded, const Region& file) {
  return {file.name(), recorded, file.size, !damage_in([&] { file.check_size(); })};
}

}  // namespace
}  // namespace detail

std::vector<NeededFile> needed_files(const Location& where, const OpenOptions& options) {
  using detail::Found;
  const Found found = pick_flink_checkpoint(
      detail::find_snapshots(where),
      options.fall_back ? Snapshot::open(where, options).info().id : options.checkpoint);
  std::vector<NeededFile> files;
  if (found.kind == Found::Kind::flink_snapshot) {
    for (const auto& [recorded, file] :
         detail::FlinkFiles(found.storage, found.name, options.path_mappings).all()) {
      files.push_back(detail::describe_file(recorded, file));
    }
    return files;
  }
  std::string own = detail::kSavepointDescription;
  std::vector<detail::StoredFile> named;
  if (found.kind == Found::Kind::savepoint) {
    const std::string bytes = detail::read_whole(*found.storage, own);
    named = detail::with_context("cannot read " + detail::locate(*found.storage, own),
                                 [&] { return detail::parse_savepoint(bytes).files; });
  } else {
    const Snapshot checkpoint = open_found(found, options);
    own = checkpoint.info().location.substr(found.storage->location().size() + 1);
    std::ranges::transform(checkpoint.data().files, std::back_inserter(named),
                           &detail::FileInStorage::file);
  }
  named.push_back(detail::measure_file(*found.storage, own));
  for (const detail::StoredFile& file : named) {
    files.push_back(detail::describe_file(file.path, {found.storage, file.path, file.size}));
  }
  return files;
}

}  // namespace cairn
