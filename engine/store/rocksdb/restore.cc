#include "engine/store/rocksdb/restore.h"

#include <algorithm>

#include "engine/snapshot/rocksdb/stored_database.h"
#include "engine/store/budget.h"
#include "engine/store/rocksdb/sorted_files.h"

namespace cairn::detail {
namespace {

const Part* find_linkable(const StoreConfig& config) {
  const auto parts = config.snapshot->data().parts_of(config.restored->name);
  const auto part = std::ranges::find_if(parts, [&](const Part& each) {
    return each.storage != nullptr && each.subtask.key_groups == config.key_groups;
  });
  return part == parts.end() ? nullptr : &*part;
}

void ingest_entries(const StoreConfig& config, const RestoredDatabase& into) {
  std::vector<SortedFiles> files;
  files.reserve(into.state_count);
  for (StateId state = 0; state < into.state_count; ++state) {
    files.emplace_back(*into.database->opened(), into.database->family(state));
  }
  for_each_group(*config.snapshot, *config.restored, config.key_groups, std::nullopt,
                 [&](KeyGroup /*group*/, const std::unique_ptr<Cursor>& cursor) {
                   while (const auto entry = cursor->next()) {
                     files[entry->state].add({Change::Kind::put, entry->key, entry->value});
                   }
                 });
  std::ranges::for_each(files, &SortedFiles::ingest);
}

}  // namespace

RestoredDatabase restore_database(const StoreConfig& config) {
  RestoredDatabase result;
  auto scratch = std::make_shared<ScratchDirectory>(config.work_dir);
  const Part* linkable = config.restored != nullptr ? find_linkable(config) : nullptr;
  if (linkable != nullptr) {
    result.linked_files = linkable->subtask.database_files;
    fetch_database(*linkable->storage, result.linked_files, OpenDatabase::path_in(*scratch),
                   Linking::hard);
  }
  result.database = std::make_unique<Database>(std::move(scratch), config.budget->block_cache(),
                                               GroupPrefix(config.max_parallelism));
  if (config.restored == nullptr) {
    return result;
  }
  for (const StateInfo& state : config.restored->states) {
    if (is_keyed(state.kind)) {
      result.database->add_state(state);
      ++result.state_count;
    }
  }
  if (linkable == nullptr) {
    ingest_entries(config, result);
  }
  return result;
}

}  // namespace cairn::detail
