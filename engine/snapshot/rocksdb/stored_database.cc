#include "engine/snapshot/rocksdb/stored_database.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "engine/snapshot/cursors.h"
#include "engine/snapshot/paths.h"
#include "engine/snapshot/rocksdb/database_source.h"
#include "engine/support/in_order.h"
#include "formats/base/fail.h"
#include "formats/flink/sst_tail.h"

namespace cairn::detail {
namespace {

enum class Linking : std::uint8_t { hard, symbolic };

bool try_link(const fs::path& source, const fs::path& target, Linking linking) {
  if (linking == Linking::hard) {
    return ::link(source.c_str(), target.c_str()) == 0;
  }
  return ::symlink(source.c_str(), target.c_str()) == 0;
}

/// RocksDB parses the properties block of an SST file before it checks that block's checksum. The
/// top bit of the block's last byte announces a hash index, which this block never has, and if
/// damage sets the bit, RocksDB may abort the process. RocksDB reports all other damage to the file
/// itself.
void check_properties_block(const Region& file) {
  const std::uint64_t tail_bytes = std::min<std::uint64_t>(file.size, flink::kSstTailBytes);
  const std::string tail = file.part(file.size - tail_bytes, tail_bytes).read_all();
  if (const auto position = flink::last_byte_of_sst_properties(tail, file.size)) {
    char last_byte = 0;
    file.read(*position, {&last_byte, 1});
    if ((static_cast<unsigned char>(last_byte) & 0x80U) != 0) {
      fail(ErrorKind::damaged, "{} has a damaged properties block", file.name());
    }
  }
}

/// Puts a database's files into a directory under their own names. Files that have a checksum are
/// checked, unless they have been before, because RocksDB may abort the process on a damaged file.
void assemble(const StoredDatabase& database, const fs::path& directory, Linking linking,
              bool checked_before) {
  make_directories(directory);
  const auto place = [&](std::size_t number, const Emit& /*emit*/) {
    const StoredDatabase::File& file = database.files[number];
    file.bytes.check_size();
    if (file.name.starts_with("OPTIONS-")) {
      // The file holds another machine's paths, and options that this RocksDB may not know.
      return;
    }
    if (!file.described && is_sst(file.name) && !checked_before) {
      check_properties_block(file.bytes);
    }
    const fs::path target = directory / file.name;
    // RocksDB may change any other file, and must not change the snapshot's through a link.
    const bool immutable = is_sst(file.name) || is_blob_file(file.name);
    const auto source = immutable ? file.bytes.local_file() : std::nullopt;
    std::optional<File> copy;
    Storage::Append append;
    if (!source || !try_link(*source, target, linking)) {
      copy.emplace(target, O_WRONLY | O_CREAT | O_EXCL);
      append = [&](std::string_view bytes) { copy->append(bytes); };
    }
    if (file.described && (copy || !checked_before)) {
      file.bytes.read_checked(file.described->checksum, append);
    } else if (copy) {
      file.bytes.read_chunks(append);
    }
  };
  run_in_order({database.files.size(), place}, worker_count());
}

/// RocksDB takes a damaged end of its manifest for a crash, and silently opens an older version.
/// Flink's files have no checksums, so only this comparison with the handle shows the loss.
void check_contents(const StoredDatabase& stored, const OpenDatabase& opened) {
  std::vector<rocksdb::LiveFileMetaData> live;
  opened.db().GetLiveFilesMetaData(&live);
  std::set<std::string> used;
  for (const rocksdb::LiveFileMetaData& file : live) {
    used.insert(fs::path(file.name).filename());
  }
  for (const StoredDatabase::File& file : stored.files) {
    if (is_sst(file.name) && !used.contains(file.name)) {
      opened.check(rocksdb::Status::Corruption("its MANIFEST does not name " + file.name),
                   "open RocksDB");
    }
  }
  if (opened.family_count() != stored.states.size() + 1) {
    opened.check(rocksdb::Status::Corruption(
                     "its MANIFEST has other column families than the snapshot has states"),
                 "open RocksDB");
  }
}

std::shared_ptr<KeyedSource> open_read_only(const std::shared_ptr<ScratchDirectory>& scratch,
                                            const StoredDatabase& stored, KeyGroupRange groups,
                                            GroupPrefix prefix) {
  // The process has one cache, for the files' indexes. Flink's indexes are not partitioned, so the
  // cache has a single shard, which is large enough for a whole index.
  static const auto kCache = rocksdb::NewLRUCache(std::size_t{24} << 20, /*num_shard_bits=*/0);
  const auto family_options = [](const std::string& /*family*/) {
    rocksdb::ColumnFamilyOptions options = base_family_options(kCache, /*filters=*/false);
    options.num_levels = 64;  // a job may have chosen more than RocksDB's default
    return options;
  };
  rocksdb::DBOptions options;
  options.max_open_files = 256;
  OpenDatabase::Origins origins;
  for (const StoredDatabase::File& file : stored.files) {
    origins[file.name] = file.bytes.name();
  }
  auto database =
      std::make_shared<OpenDatabase>(scratch, options, family_options, std::move(origins));
  if (stored.from_flink) {
    check_contents(stored, *database);
  }
  Families families;
  for (const std::string& state : stored.states) {
    families[state] = database->family(stored.family_of(state));
  }
  return database_source(std::move(database), families, groups, prefix);
}

/// Opens its database at the first read, and closes it once a pass has left its key groups.
class StoredDatabaseSource final : public KeyedSource {
 public:
  StoredDatabaseSource(std::shared_ptr<const StoredDatabase> database, KeyGroupRange groups,
                       GroupPrefix prefix, fs::path work_dir)
      : database_(std::move(database)),
        groups_(groups),
        prefix_(prefix),
        work_dir_(std::move(work_dir)) {}

  std::unique_ptr<Cursor> read(KeyGroup group, const Selection& selection) override {
    const auto is_wanted = [&](const std::string& state) {
      return selection.states.contains(state);
    };
    // After a rescale, Flink's files still hold other subtasks' keys.
    if (!groups_.contains(group) || std::ranges::none_of(database_->states, is_wanted)) {
      return empty_cursor();
    }
    return open(/*keep=*/true)->read(group, selection);
  }

  std::uint64_t survey(KeyGroupRange groups) override {
    if (findings_->estimated_bytes == 0) {
      findings_->estimated_bytes =
          std::max<std::uint64_t>(open(/*keep=*/false)->survey(groups_), 1);
    }
    return findings_->estimated_bytes / std::max(groups_.size(), 1U) *
           groups.intersection(groups_).size();
  }

  void check_unread_bytes() override { open(/*keep=*/false)->check_unread_bytes(); }

  void passed(KeyGroup group, bool last) override {
    const std::scoped_lock lock(mutex_);
    if (last || group + 1 >= groups_.end) {
      opened_.reset();
    }
  }

  [[nodiscard]] std::shared_ptr<KeyedSource> working_in(const fs::path& work_dir) const override {
    const auto moved =
        std::make_shared<StoredDatabaseSource>(database_, groups_, prefix_, work_dir);
    moved->findings_ = findings_;
    return moved;
  }

 private:
  /// What opening the database has shown. Copies for other working directories share it, so that
  /// the subtasks which restore from one database do not each check all its bytes.
  struct Findings {
    std::atomic<bool> checked = false;
    std::atomic<std::uint64_t> estimated_bytes = 0;
  };

  std::shared_ptr<KeyedSource> open(bool keep) {
    const std::scoped_lock lock(mutex_);
    if (opened_ != nullptr) {
      return opened_;
    }
    const auto scratch = std::make_shared<ScratchDirectory>(work_dir_);
    assemble(*database_, OpenDatabase::path_in(*scratch), Linking::symbolic, findings_->checked);
    findings_->checked = true;
    auto opened = open_read_only(scratch, *database_, groups_, prefix_);
    if (keep) {
      opened_ = opened;
    }
    return opened;
  }

  const std::shared_ptr<const StoredDatabase> database_;
  const KeyGroupRange groups_;
  const GroupPrefix prefix_;
  const fs::path work_dir_;
  std::shared_ptr<Findings> findings_ = std::make_shared<Findings>();

  std::mutex mutex_;  // guards `opened_`
  std::shared_ptr<KeyedSource> opened_;
};

}  // namespace

std::string StoredDatabase::family_of(const std::string& state) const {
  return from_flink ? state : family_name(state);
}

void copy_database(const StoredDatabase& database, const fs::path& directory) {
  if (database.from_flink) {
    // Flink stores no checksums, so the database is opened to have RocksDB check its own.
    StoredDatabaseSource source(std::make_shared<StoredDatabase>(database), /*groups=*/{},
                                GroupPrefix(1), directory.parent_path());
    source.check_unread_bytes();
  }
  assemble(database, directory, Linking::hard, /*checked_before=*/false);
}

std::shared_ptr<KeyedSource> stored_database_source(std::shared_ptr<const StoredDatabase> database,
                                                    KeyGroupRange groups,
                                                    std::uint32_t max_parallelism) {
  return std::make_shared<StoredDatabaseSource>(std::move(database), groups,
                                                GroupPrefix(max_parallelism), fs::path());
}

}  // namespace cairn::detail
