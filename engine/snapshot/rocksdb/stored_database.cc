#include "engine/snapshot/rocksdb/stored_database.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <unistd.h>

#include <mutex>

#include "engine/snapshot/paths.h"
#include "engine/snapshot/rocksdb/database_source.h"
#include "engine/storage/stored_files.h"

namespace cairn::detail {
namespace {

constexpr std::size_t kReaderCacheBytes = std::size_t{4} << 20;

bool try_link(const Storage& storage, const StoredFile& file, const fs::path& target,
              Linking linking) {
  const auto source = is_sst(file.name) ? storage.local_path(file.path) : std::nullopt;
  return source &&
         (linking == Linking::hard ? ::link : ::symlink)(source->c_str(), target.c_str()) == 0;
}

class StoredDatabaseSource final : public KeyedSource {
 public:
  StoredDatabaseSource(std::shared_ptr<Storage> storage, const SubtaskState& subtask)
      : storage_(std::move(storage)),
        files_(subtask.database_files),
        prefix_(subtask.partitioning.max_parallelism()) {
    for (const StateInfo& state : subtask.keyed_states) {
      family_names_.push_back(family_name(state.name));
    }
  }

  std::unique_ptr<Cursor> read(KeyGroup group, std::optional<std::size_t> state) override {
    const std::scoped_lock lock(mutex_);
    if (opened_ == nullptr) {
      opened_ = open();
    }
    return opened_->read(group, state);
  }

  void release() override {
    const std::scoped_lock lock(mutex_);
    opened_.reset();
  }

 private:
  [[nodiscard]] std::shared_ptr<KeyedSource> open() const {
    auto scratch = std::make_shared<ScratchDirectory>(fs::path());
    fetch_database(*storage_, files_, OpenDatabase::path_in(*scratch), Linking::symbolic);
    const auto cache = rocksdb::NewLRUCache(kReaderCacheBytes);
    auto database = std::make_shared<OpenDatabase>(
        std::move(scratch), rocksdb::DBOptions(),
        [&](const std::string&) { return base_family_options(cache); },
        /*read_only=*/true);
    std::vector<rocksdb::ColumnFamilyHandle*> families;
    families.reserve(family_names_.size());
    for (const std::string& name : family_names_) {
      families.push_back(database->family(name));
    }
    return database_source(std::move(database), std::move(families), prefix_);
  }

  const std::shared_ptr<Storage> storage_;
  const std::vector<StoredFile> files_;
  const GroupPrefix prefix_;
  std::vector<std::string> family_names_;
  std::mutex mutex_;
  std::shared_ptr<KeyedSource> opened_;
};

}  // namespace

void fetch_database(Storage& storage, std::span<const StoredFile> files, const fs::path& directory,
                    Linking linking) {
  make_directories(directory);
  for (const StoredFile& file : files) {
    const fs::path target = directory / file.name;
    if (try_link(storage, file, target, linking)) {
      read_checked(storage, file);
    } else {
      File copy(target, O_WRONLY | O_CREAT | O_EXCL);
      read_checked(storage, file, [&](std::string_view bytes) { copy.append(bytes); });
    }
  }
}

std::shared_ptr<KeyedSource> stored_database_source(std::shared_ptr<Storage> storage,
                                                    const SubtaskState& subtask) {
  return std::make_shared<StoredDatabaseSource>(std::move(storage), subtask);
}

}  // namespace cairn::detail
