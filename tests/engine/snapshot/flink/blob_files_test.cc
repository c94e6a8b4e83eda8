// Flink's RocksDB backend keeps large values in blob files if a job's options ask for that.

#include <rocksdb/utilities/checkpoint.h>

#include "engine/rocksdb/open_database.h"
#include "engine/store/rocksdb/capturer.h"
#include "engine/support/access.h"
#include "engine/table/budget.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

/// An operator's state as Flink's RocksDB backend would hold it, with blob files switched on.
class BlobJob {
 public:
  BlobJob() {
    StringBackend backend({.name = "op", .kind = BackendKind::heap, .work_dir = rig.dir.path()});
    for (int number = 0; number < 60; ++number) {
      const std::string key = fmt::format("key-{}", number);
      const std::string text(number % 4 == 0 ? 3 : 500, static_cast<char>('a' + (number % 26)));
      backend.set_current_key(key);
      backend.state(ValueDescriptor<std::string>{"value"}).put(text);
      backend.state(ListDescriptor<std::string>{"list"}).add_all({text, kLastElement});
      backend.state(MapDescriptor<int, std::string>{"map"}).put(number, text);
    }
    states_ = backend.states();
    contents_ = rig.savepoint(backend.snapshot());
    expected = rows_of(*contents_);
  }

  /// Has RocksDB write the checkpoint of one subtask into a new directory.
  FlinkHandle checkpoint(KeyGroupRange groups) {
    const detail::OpenDatabase database(
        std::make_shared<detail::ScratchDirectory>(rig.dir.path()), {},
        [](const std::string& /*family*/) { return rocksdb::ColumnFamilyOptions(); });
    rocksdb::DB& db = database.db();
    rocksdb::ColumnFamilyOptions options = detail::base_family_options(nullptr);
    options.enable_blob_files = true;
    options.min_blob_size = 100;
    std::vector<std::unique_ptr<rocksdb::ColumnFamilyHandle>> families;
    for (const StateInfo& state : contents_->find_operator("op").states) {
      rocksdb::ColumnFamilyHandle* family = nullptr;
      REQUIRE(db.CreateColumnFamily(options, state.name, &family).ok());
      families.emplace_back(family);
      write_state(db, *family, families.size() - 1, groups);
    }

    const fs::path directory = rig.dir / fmt::format("flink-{}", ++checkpoints_);
    rocksdb::Checkpoint* created = nullptr;
    REQUIRE(rocksdb::Checkpoint::Create(&db, &created).ok());
    REQUIRE(std::unique_ptr<rocksdb::Checkpoint>(created)->CreateCheckpoint(directory).ok());
    FlinkHandle handle{.key_groups = groups, .states = states_};
    for (const fs::directory_entry& file : fs::directory_iterator(directory)) {
      handle.database[file.path().filename()] = file.path();
    }
    REQUIRE(first_blob_file(handle) != handle.database.end());
    return handle;
  }

  static std::map<std::string, fs::path>::iterator first_blob_file(FlinkHandle& handle) {
    return std::ranges::find_if(handle.database,
                                [](const auto& file) { return file.first.ends_with(".blob"); });
  }

  static Snapshot open(const std::vector<FlinkHandle>& handles) {
    return open_flink_handles("op", kDefaultMaxParallelism, Codec<std::string>::type(), handles);
  }

  Rig rig;
  Strings expected;

 private:
  static constexpr const char* kLastElement = "last";

  /// A list's last element is merged onto the others after those have gone into a blob file.
  void write_state(rocksdb::DB& db, rocksdb::ColumnFamilyHandle& family, std::size_t state,
                   KeyGroupRange groups) const {
    const bool is_list = family.GetName() == "list";
    const std::string last = encode(std::string(kLastElement));
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    Strings lists;
    for (KeyGroup group = groups.first; group < groups.end; ++group) {
      for (const auto entries = contents_->read("op", group); const auto entry = entries->next();) {
        if (entry->state != state) {
          continue;
        }
        std::string_view value = entry->value;
        if (is_list) {
          value.remove_suffix(last.size() + 1);
          lists.emplace_back(entry->key);
        }
        REQUIRE(db.Put(options, &family, entry->key, value).ok());
      }
    }
    REQUIRE(db.Flush({}, &family).ok());
    for (const std::string& key : lists) {
      REQUIRE(db.Merge(options, &family, key, last).ok());
    }
  }

  std::vector<StateInfo> states_;
  std::optional<Snapshot> contents_;
  int checkpoints_ = 0;
};

TEST_CASE("checkpoints are whole after taking over a database with blob files", "[flink][blobs]") {
  BlobJob job;
  Rig& rig = job.rig;
  const auto [from, to] = GENERATE(std::pair(1U, 1U), std::pair(1U, 3U), std::pair(2U, 1U));
  rig.variant = GENERATE(Variant{}, Variant{.changelog = ChangelogOptions{}});
  std::vector<FlinkHandle> handles;
  for (std::uint32_t subtask = 0; subtask < from; ++subtask) {
    handles.push_back(job.checkpoint(Partitioning(from).key_groups_of(subtask)));
  }
  std::vector<StringBackend> backends;
  for (std::uint32_t subtask = 0; subtask < to; ++subtask) {
    backends.push_back(rig.open(BlobJob::open(handles), subtask, to));
  }
  // Flink deletes a checkpoint that it has claimed as soon as the next one is complete.
  for (const FlinkHandle& handle : handles) {
    fs::remove_all(handle.database.begin()->second.parent_path());
  }
  CHECK((rows_of(rig.checkpoint(backends)) == job.expected));
  const Snapshot later = rig.checkpoint(backends);
  CHECK(verify(later.info().location).newest_good.value().entries == job.expected.size());
  CHECK((rows_of(rig.savepoint(rig.open(later).snapshot())) == job.expected));
}

TEST_CASE("a database with blob files is read and converted without a backend", "[flink][blobs]") {
  BlobJob job;
  const Snapshot stored = BlobJob::open({job.checkpoint({0, kDefaultMaxParallelism})});
  CHECK((rows_of(stored) == job.expected));
  CHECK((rows_of(convert(stored, job.rig.dir / "out", {.parallelism = 2}).savepoint) ==
         job.expected));
}

TEST_CASE("a blob file that is damaged or left out stops a restore", "[flink][blobs]") {
  BlobJob job;
  FlinkHandle handle = job.checkpoint({0, kDefaultMaxParallelism});
  const auto [name, path] = *BlobJob::first_blob_file(handle);
  SECTION("damaged") {
    flip_byte(path);
    CHECK_FAILS(damaged, "in a blob file of", job.rig.open(BlobJob::open({handle})));
  }
  SECTION("one is left out") {
    handle.database.erase(name);
    CHECK_FAILS(damaged, name, job.rig.open(BlobJob::open({handle})));
  }
  SECTION("all are left out") {
    std::erase_if(handle.database, [](const auto& file) { return file.first.ends_with(".blob"); });
    CHECK_FAILS(damaged, ".blob, which the snapshot lacks", job.rig.open(BlobJob::open({handle})));
  }
}

TEST_CASE("a capture fails on a kind of file that it does not know", "[flink][blobs]") {
  BlobJob job;
  FlinkHandle handle = job.checkpoint({0, kDefaultMaxParallelism});
  const auto scratch = std::make_shared<detail::ScratchDirectory>(job.rig.dir.path());
  fs::copy(handle.database.begin()->second.parent_path(), detail::OpenDatabase::path_in(*scratch));
  detail::Database database(scratch, detail::Access::data(job.rig.memory),
                            {handle.key_groups, kDefaultMaxParallelism});
  CHECK_FAILS(failed, BlobJob::first_blob_file(handle)->first,
              detail::Capturer(database, {}).capture());
}

}  // namespace
}  // namespace cairn::test
