#include "engine/store/rocksdb/restore.h"

#include <algorithm>

#include "engine/snapshot/operator_source.h"
#include "engine/snapshot/rocksdb/stored_database.h"
#include "engine/snapshot/sorter.h"
#include "engine/store/budget.h"
#include "engine/store/rocksdb/sorted_files.h"

namespace cairn::detail {
namespace {

const Part* find_linkable(const StoreConfig& config) {
  for (const Part& part : config.snapshot->data().parts_of(*config.restored)) {
    const auto is_named_alike = [&](const std::string& state) {
      return part.database->family_of(state) == family_name(state);
    };
    if (part.database != nullptr && part.subtask.key_groups == config.key_groups &&
        std::ranges::all_of(part.database->states, is_named_alike)) {
      return &part;
    }
  }
  return nullptr;
}

void ingest_entries(const StoreConfig& config, KeyedSource& source, const Selection& selection,
                    const RestoredDatabase& into) {
  std::vector<SortedFiles> files;
  files.reserve(into.state_count);
  for (StateId state = 0; state < into.state_count; ++state) {
    files.emplace_back(*into.database->opened(), into.database->family(state));
  }
  const auto add_group = [&](KeyGroup /*group*/, std::unique_ptr<Cursor> entries,
                             const Emit& /*emit*/) {
    entries = sorted_cursor(std::move(entries), config.work_dir, Sorter::kTotalBytes);
    while (const auto entry = entries->next()) {
      files[entry->state].add({Change::Kind::put, entry->key, entry->value});
    }
  };
  for_each_group(
      source,
      {.groups = config.key_groups, .selection = selection, .read = add_group, .threads = 1});
  std::ranges::for_each(files, &SortedFiles::ingest);
}

}  // namespace

RestoredDatabase restore_database(const StoreConfig& config) {
  RestoredDatabase result;
  auto scratch = std::make_shared<ScratchDirectory>(config.work_dir);
  const Part* linkable = config.restored != nullptr ? find_linkable(config) : nullptr;
  if (linkable != nullptr) {
    result.linked_files = linkable->subtask.database_files;
    copy_database(*linkable->database, OpenDatabase::path_in(*scratch));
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
  Selection unlinked(config.restored->states);
  if (linkable != nullptr) {
    std::ranges::for_each(linkable->database->states,
                          [&](const std::string& state) { unlinked.states.erase(state); });
  }
  OperatorSource source(*config.snapshot, *config.restored);
  ingest_entries(config, source, unlinked, result);
  return result;
}

}  // namespace cairn::detail
