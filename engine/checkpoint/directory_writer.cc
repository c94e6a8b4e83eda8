#include "engine/checkpoint/directory_writer.h"

#include <algorithm>

#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/state/cut.h"
#include "engine/storage/stored_files.h"
#include "engine/support/log.h"

namespace cairn::detail {

DirectoryWriter::DirectoryWriter(std::shared_ptr<Storage> storage, const Takeover& takeover)
    : storage_(std::move(storage)), hosted_(takeover.hosted), log_(storage_) {
  bool all_files_known = true;
  for (const DirectoryListing::Item& item : log_.take_over(takeover).items) {
    Kept& kept = kept_[item.slot];
    if (!item.snapshot) {
      all_files_known = false;
      continue;
    }
    for (const FileInStorage& each : item.snapshot->data().files) {
      ledger_.hold(kept.files.emplace_back(each.file));
    }
    if (!hosted_) {
      confirm(kept);
    }
  }
  log_failure_of("collecting what earlier writers left", [&] {
    log_.prune();
    if (all_files_known) {
      collect_orphans();
    }
  });
}

/// A collector spares this epoch's files by their names, and has to be told of the others.
std::vector<std::string> DirectoryWriter::inherited_files() const {
  std::vector<std::string> paths = ledger_.held_paths();
  std::erase_if(paths, [&](const std::string& path) {
    return epoch_of(path.substr(path.find('/') + 1)) == log_.head().epoch;
  });
  return paths;
}

void DirectoryWriter::collect_orphans() const {
  for (const std::string& name : storage_->list(kFileFolder)) {
    const std::string path = fmt::format("{}/{}", kFileFolder, name);
    // A later epoch is that of a writer who has taken over from this one.
    const auto epoch = epoch_of(finished_name(name));
    if (epoch && *epoch < log_.head().epoch && !ledger_.is_held(path)) {
      storage_->remove(path);
    }
  }
}

DirectoryWriter::Stored DirectoryWriter::publish(CheckpointContents checkpoint,

                                                 const CancelCheck& check_cancelled,
                                                 const Retain& retain) {
  std::vector<StoredFile> held;
  std::unique_lock lock(mutex_, std::defer_lock);
  bool appending = false;
  std::uint64_t manifest_bytes = 0;
  try {
    for (SubtaskState& subtask : checkpoint.subtasks) {
      for (StoredFile& file : subtask.files) {
        check_cancelled();
        store_file(file, held);
      }
    }
    lock.lock();
    check_cancelled();
    std::vector<Retained> retained = log_.head().retained;
    retained.push_back({ManifestLog::kThisSlot, checkpoint.id});
    retain(retained);
    for (SubtaskState& subtask : checkpoint.subtasks) {
      take_staged(subtask);
    }
    appending = true;
    manifest_bytes = log_.append(retained, checkpoint, inherited_files());
  } catch (...) {
    if (!lock) {
      lock.lock();
    }
    if (appending && !log_.surely_unpublished()) {
      in_doubt_.insert(in_doubt_.end(), held.begin(), held.end());
    } else {
      release(held);
    }
    throw;
  }
  const Slot slot = log_.head().slot;
  Kept& kept = kept_[slot] = {std::move(held)};
  if (!hosted_) {
    confirm(kept);
  }
  drop_unretained();
  return {slot, std::move(checkpoint), manifest_bytes};
}

/// Gives `file` its path in storage, and adds it to `held`.
void DirectoryWriter::store_file(StoredFile& file, std::vector<StoredFile>& held) {
  StoredFile local = file;
  {
    const std::scoped_lock lock(mutex_);
    log_.check_owner();
    const auto shared = ledger_.shareable_path(file.id);
    file.added = !shared;
    file.path = shared ? *shared : stored_file_path(log_.head().epoch, ++files_stored_, file.name);
    ledger_.hold(held.emplace_back(file));
  }
  const std::filesystem::path source =
      std::exchange(local.path, std::filesystem::path(local.path).filename());
  try {
    if (file.added && !storage_->link(file.path, source)) {
      create_new(*storage_, file.path, [&](const Storage::Append& append) {
        read_checked(*local_storage(source.parent_path()), local, append);
      });
    }
  } catch (const Error& error) {
    // A writer that takes over deletes this one's files as orphans, even while they are written.
    if (error.kind() == ErrorKind::not_found) {
      const std::scoped_lock lock(mutex_);
      log_.look_for_successor();
    }
    throw;
  }
}

void DirectoryWriter::stage(const Owner& owner, std::vector<StoredFile> files,
                            const CancelCheck& check_cancelled) {
  std::vector<StoredFile> held;
  try {
    for (StoredFile& file : files) {
      check_cancelled();
      store_file(file, held);
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    release(held);
    throw;
  }
  const std::scoped_lock lock(mutex_);
  std::ranges::for_each(held, [&](const StoredFile& file) { ledger_.allow_sharing(file); });
  release(std::exchange(staged_[owner], std::move(held)));
}

/// If a subtask that is being published has all its staged files, it is the one to have added them.
void DirectoryWriter::take_staged(SubtaskState& subtask) {
  const auto staged = staged_.find({subtask.operator_id, subtask.index});
  const auto own = [&](const StoredFile& file) {
    return std::ranges::find(subtask.files, file.path, &StoredFile::path);
  };
  if (staged != staged_.end() && std::ranges::all_of(staged->second, [&](const StoredFile& file) {
        return own(file) != subtask.files.end();
      })) {
    std::ranges::for_each(staged->second,
                          [&](const StoredFile& file) { own(file)->added = file.added; });
    release(staged_.extract(staged).mapped());
  }
}

void DirectoryWriter::drop_staged() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [owner, files] : std::exchange(staged_, {})) {
    release(files);
  }
}

void DirectoryWriter::update(const Retain& retain) {
  const std::scoped_lock lock(mutex_);
  std::vector<Retained> retained = log_.head().retained;
  retain(retained);
  if (retained != log_.head().retained) {
    log_.append(retained, std::nullopt, inherited_files());
    drop_unretained();
  }
}

void DirectoryWriter::drop_unretained() {
  log_failure_of("deleting old manifests", [&] { log_.prune(); });
  release(std::exchange(in_doubt_, {}));
  std::erase_if(kept_, [&](const auto& entry) {
    const bool dropped =
        std::ranges::count(log_.head().retained, entry.first, &Retained::slot) == 0;
    if (dropped) {
      release(entry.second.files);
    }
    return dropped;
  });
}

void DirectoryWriter::release(std::span<const StoredFile> files) {
  for (const StoredFile& file : files) {
    if (ledger_.release(file)) {
      log_failure_of("deleting a file that is no longer needed",
                     [&] { storage_->remove(file.path); });
    }
  }
}

void DirectoryWriter::confirm(CheckpointId id) {
  const std::scoped_lock lock(mutex_);
  for (const Retained& retained : log_.head().retained) {
    if (retained.checkpoint_id == id) {
      confirm(kept_.at(retained.slot));
    }
  }
}

void DirectoryWriter::confirm(Kept& kept) {
  kept.confirmed = true;
  for (const StoredFile& file : kept.files) {
    ledger_.allow_sharing(file);
  }
}

Manifest DirectoryWriter::head() const {
  const std::scoped_lock lock(mutex_);
  log_.check_owner();
  return log_.head();
}

}  // namespace cairn::detail
