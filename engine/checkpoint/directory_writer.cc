#include "engine/checkpoint/directory_writer.h"

#include <algorithm>

#include "engine/snapshot/paths.h"
#include "engine/snapshot/snapshot_data.h"
#include "engine/state/cut.h"
#include "engine/storage/stored_files.h"
#include "engine/support/log.h"

namespace cairn::detail {

DirectoryWriter::DirectoryWriter(std::shared_ptr<Storage> storage, bool hosted, bool must_exist)
    : storage_(std::move(storage)), hosted_(hosted), log_(storage_, hosted) {
  bool all_files_known = true;
  for (const DirectoryListing::Item& item : log_.take_over(must_exist).items) {
    Kept& kept = kept_[item.slot];
    if (!item.snapshot) {
      all_files_known = false;
      continue;
    }
    for (const FileInStorage& each : item.snapshot->data().files) {
      ledger_.hold(kept.files.emplace_back(each.file));
    }
    if (!hosted) {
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
                                                 std::span<const Capture> captures,
                                                 const CancelCheck& check_cancelled,
                                                 const Retain& retain) {
  std::vector<StoredFile> held;
  std::unique_lock lock(mutex_, std::defer_lock);
  bool appending = false;
  std::uint64_t manifest_bytes = 0;
  try {
    for (std::size_t i = 0; i < captures.size(); ++i) {
      for (StoredFile& file : checkpoint.subtasks[i].database_files) {
        check_cancelled();
        store_file(file, captures[i], held);
      }
    }
    lock.lock();
    check_cancelled();
    std::vector<Retained> retained = log_.head().retained;
    retained.push_back({ManifestLog::kThisSlot, checkpoint.id});
    retain(retained);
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
void DirectoryWriter::store_file(StoredFile& file, const Capture& capture,
                                 std::vector<StoredFile>& held) {
  const StoredFile local = file;
  {
    const std::scoped_lock lock(mutex_);
    log_.check_owner();
    const auto shared = ledger_.shareable_path(file.id);
    file.added = !shared;
    file.path = shared ? *shared : stored_file_path(log_.head().epoch, ++files_stored_, file.name);
    ledger_.hold(held.emplace_back(file));
  }
  const std::filesystem::path& directory = capture.data().directory();
  if (file.added && !storage_->link(file.path, directory / local.path)) {
    create_new(*storage_, file.path, [&](const Storage::Append& append) {
      read_checked(*local_storage(directory), local, append);
    });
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
