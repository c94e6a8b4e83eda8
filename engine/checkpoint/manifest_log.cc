#include "engine/checkpoint/manifest_log.h"

#include <algorithm>

#include "engine/snapshot/paths.h"
#include "formats/fail.h"
#include "formats/json_text.h"

namespace cairn::detail {
namespace {

constexpr int kMaxTakeoverAttempts = 100;

bool create_manifest(Storage& storage, Slot slot, const std::string& bytes) {
  return storage.create(manifest_path(slot), [&](const Storage::Append& append) { append(bytes); });
}

/// What a file system or a desktop may put in any directory does not make it someone else's.
bool is_foreign(const std::string& name) {
  return name != kManifestFolder && name != "lost+found" && !name.starts_with('.');
}

}  // namespace

void ManifestLog::check_usable(const DirectoryListing& listing, bool must_exist) const {
  const std::string where = storage_->location();
  if (!listing.items.empty() && listing.items.back().slot > listing.head.slot) {
    fail(ErrorKind::damaged,
         "cannot take {} over: {}; `cairn verify` names the newest good checkpoint, which can be "
         "restored into a new directory",
         where, listing.items.back().problem->what());
  }
  if (listing.head.slot != 0) {
    if (listing.head.hosted != hosted_) {
      fail(ErrorKind::incompatible, "{} belongs to {}", where,
           hosted_ ? "Checkpoints, not to HostedCheckpoints"
                   : "HostedCheckpoints, not to Checkpoints");
    }
    return;
  }
  if (must_exist) {
    fail(ErrorKind::not_found, "{} is not a checkpoint directory yet, and must_exist is set",
         where);
  }
  const std::vector<std::string> names = storage_->list("");
  const auto foreign = std::ranges::find_if(names, is_foreign);
  // Another first writer may have started since the listing.
  if (foreign != names.end() && list_slots(*storage_).empty()) {
    fail(ErrorKind::misuse,
         "cannot keep checkpoints in {}: it holds {} but no manifest; use an empty directory",
         where, quote(*foreign));
  }
}

DirectoryListing ManifestLog::take_over(bool must_exist) {
  for (int attempt = 0; attempt < kMaxTakeoverAttempts; ++attempt) {
    DirectoryListing listing = read_directory(storage_);
    check_usable(listing, must_exist);
    head_ = listing.head;
    head_.epoch = ++head_.slot;
    head_.hosted = hosted_;
    head_.reserved_files.clear();
    if (create_manifest(*storage_, head_.slot, serialize(head_)) && is_highest(head_.slot)) {
      return listing;
    }
  }
  fail(ErrorKind::fenced, "cannot take {} over: other writers keep getting there first",
       storage_->location());
}

std::uint64_t ManifestLog::append(const std::vector<Retained>& retained,
                                  std::optional<CheckpointContents> checkpoint,
                                  std::vector<std::string> reserved_files) {
  surely_unpublished_ = true;
  check_owner();
  Manifest next{head_.slot,
                head_.epoch,
                hosted_,
                head_.last_checkpoint_id,
                {},
                std::move(checkpoint),
                std::move(reserved_files)};
  if (next.checkpoint) {
    next.last_checkpoint_id = std::max(next.last_checkpoint_id, next.checkpoint->id);
  }
  std::string bytes;
  bool created = false;
  // The slot may be taken by a manifest of this writer's, after an attempt that seemed to fail.
  do {
    ++next.slot;
    next.retained = retained;
    for (Retained& each : next.retained) {
      each.slot = each.slot == kThisSlot ? next.slot : each.slot;
    }
    bytes = serialize(next);
    surely_unpublished_ = false;
    created = create_manifest(*storage_, next.slot, bytes);
    surely_unpublished_ = !created;
  } while (!created && is_own(next.slot));

  fenced_ = !created || !is_highest(next.slot);
  check_owner();
  next.checkpoint.reset();
  head_ = std::move(next);
  return bytes.size();
}

bool ManifestLog::is_own(Slot slot) const {
  try {
    return read_manifest(*storage_, slot).manifest.epoch == head_.epoch;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::io) {
      throw;
    }
    return false;
  }
}

bool ManifestLog::is_highest(Slot slot) const {
  // Twice, because one listing can miss both a manifest that is added and one that is pruned.
  for (int listings = 0; listings < 2; ++listings) {
    if (const std::vector<Slot> slots = list_slots(*storage_);
        slots.empty() || slots.back() != slot) {
      return false;
    }
  }
  return true;
}

void ManifestLog::prune() const {
  for (const std::string& name : storage_->list(kManifestFolder)) {
    const auto slot = slot_of(finished_name(name));
    if (!slot || *slot > head_.slot) {
      continue;
    }
    const bool needed =
        *slot == head_.slot || std::ranges::count(head_.retained, *slot, &Retained::slot) > 0;
    if (!needed || finished_name(name) != name) {
      storage_->remove(fmt::format("{}/{}", kManifestFolder, name));
    }
  }
}

void ManifestLog::check_owner() const {
  if (fenced_) {
    fail(ErrorKind::fenced, "another writer has taken {} over", storage_->location());
  }
}

}  // namespace cairn::detail
