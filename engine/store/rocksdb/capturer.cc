#include "engine/store/rocksdb/capturer.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/snapshot/paths.h"
#include "engine/storage/stored_files.h"
#include "engine/store/file_watch.h"
#include "engine/store/rocksdb/live_files.h"
#include "engine/support/unique_id.h"
#include "formats/base/fail.h"

namespace cairn::detail {

struct Capturer::Identity {
  std::mutex mutex;
  std::optional<StoredFile> checked;
};

namespace {

using Identities = std::vector<std::pair<std::string, std::shared_ptr<Capturer::Identity>>>;

constexpr std::string_view kManifestPrefix = "MANIFEST-";
constexpr std::string_view kCurrent = "CURRENT";

class CheckpointFiles final : public CapturedFiles {
 public:
  explicit CheckpointFiles(std::shared_ptr<ScratchDirectory> scratch)
      : scratch_(std::move(scratch)), directory_(scratch_->path() / ("capture-" + unique_id())) {}
  CheckpointFiles(const CheckpointFiles&) = delete;
  CheckpointFiles& operator=(const CheckpointFiles&) = delete;
  ~CheckpointFiles() override { remove_tree(directory_); }

  [[nodiscard]] const fs::path& directory() const { return directory_; }

  void describe(SubtaskState& subtask, const CancelCheck& check_cancelled) override {
    const auto storage = local_storage(directory_);

    for (const auto& [name, identity] : files) {
      check_cancelled();
      const std::scoped_lock lock(identity->mutex);
      if (!identity->checked) {
        // The checksum is taken before the blocks are verified. In the other order, damage between
        // the two steps would be stored with a checksum that vouches for it.
        StoredFile file = measure_file(*storage, name);
        if (is_sst(name)) {
          // RocksDB takes a checkpoint of a corrupt file without a word.
          check(verify_table_file(directory_ / name), "check the working file " + name);
        }
        file.name = name;
        file.id = unique_id();
        identity->checked = std::move(file);
      }
      subtask.files.emplace_back(*identity->checked).path = directory_ / name;
    }
    add_state_bytes(subtask, bytes);
  }

  Identities files;
  std::vector<std::uint64_t> bytes;  // by state

 private:
  const std::shared_ptr<ScratchDirectory> scratch_;
  const fs::path directory_;
};

/// The sorted names of the files of a capture.
std::vector<std::string> files_to_store(const fs::path& directory) {
  std::vector<std::string> names = local_storage(directory)->list("");
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (!is_sst(name) && !name.starts_with(kManifestPrefix) && name != kCurrent) {
      fail(ErrorKind::failed,
           "the backend failed and must be restored from a checkpoint: its database needs the file "
           "{}, and Cairn cannot store files of that kind",
           name);
    }
  }
  return names;
}

}  // namespace

Capturer::Capturer(Database& database, std::span<const StoredFile> restored) : database_(database) {
  for (const StoredFile& file : restored) {
    if (is_sst(file.name)) {
      const auto identity = std::make_shared<Identity>();
      identity->checked = StoredFile{file.name, file.size, file.checksum, file.name, file.id};
      known_[file.name] = identity;
    }
  }
}

std::shared_ptr<CapturedFiles> Capturer::capture() {
  rocksdb::DB& db = database_.opened()->db();
  auto capture = std::make_shared<CheckpointFiles>(database_.opened()->scratch());
  link_live_files(db, capture->directory());
  database_.note_new_files();  // RocksDB has flushed its write buffer.

  const std::vector<std::string> names = files_to_store(capture->directory());
  const auto manifest = std::ranges::find_if(
      names, [](const std::string& name) { return name.starts_with(kManifestPrefix); });
  if (manifest == names.end()) {
    fail_for_lost_files(capture->directory().native() + " has no manifest");
  }

  // A file keeps its id only if its content is the same, or a checkpoint would reuse a stale copy.
  // While a database is open, SST names do not repeat, a manifest only grows, and CURRENT only
  // names the manifest.
  std::map<std::string, std::shared_ptr<Identity>> still_known;
  for (const std::string& name : names) {
    std::string content = name;
    if (name == *manifest) {
      content +=
          fmt::format(" of {}", measure_file(*local_storage(capture->directory()), name).size);
    } else if (name == kCurrent) {
      content += " of " + *manifest;
    }
    const auto known = known_.find(content);
    still_known[content] = known != known_.end() ? known->second : std::make_shared<Identity>();
    capture->files.emplace_back(name, still_known[content]);
  }
  known_ = std::move(still_known);

  for (rocksdb::ColumnFamilyHandle* family : database_.handles()) {
    capture->bytes.push_back(database_.opened()->stored_bytes(family));
  }
  database_.compactor().note_checkpoint(std::reduce(capture->bytes.begin(), capture->bytes.end()));
  return capture;
}

}  // namespace cairn::detail
