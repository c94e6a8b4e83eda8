#include <rocksdb/sst_file_writer.h>

#include "engine/rocksdb/direct/merged_cursor.h"
#include "engine/rocksdb/open_database.h"
#include "engine/store/rocksdb/resident_parts.h"
#include "engine/table/budget.h"
#include "tests/support/support.h"

// Reading SST files without RocksDB. RocksDB writes the files, and says what they hold.

namespace cairn::test {
namespace {

using detail::IndexedFile;
using detail::MergedCursor;
using detail::OpenDatabase;
using detail::SortedRuns;
using Table = rocksdb::BlockBasedTableOptions;
using StoredEntries = std::vector<std::pair<std::string, std::string>>;

/// A database with small blocks, so that a few keys give indexes of several partitions.
struct Files {
  explicit Files(const std::function<void(rocksdb::ColumnFamilyOptions&, Table&)>& configure)
      : database(std::make_shared<detail::ScratchDirectory>(dir.path()), {},
                 [&](const std::string& /*family*/) {
                   rocksdb::ColumnFamilyOptions options = detail::base_family_options(nullptr);
                   Table table = *options.table_factory->GetOptions<Table>();
                   table.block_size = 128;
                   table.metadata_block_size = 128;
                   options.disable_auto_compactions = true;
                   options.target_file_size_base = 4000;
                   configure(options, table);
                   options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
                   return options;
                 }) {}

  [[nodiscard]] std::optional<SortedRuns> runs() const {
    rocksdb::ColumnFamilyMetaData described;
    db.GetColumnFamilyMetaData(&described);
    return detail::open_sorted_runs(described, IndexedFile::open);
  }

  [[nodiscard]] StoredEntries scan(const std::string& from, const std::string& end) const {
    StoredEntries entries;
    const std::unique_ptr<rocksdb::Iterator> entry(db.NewIterator({}));
    for (entry->Seek(from); entry->Valid() && entry->key().ToString() < end; entry->Next()) {
      entries.emplace_back(entry->key().ToString(), entry->value().ToString());
    }
    return entries;
  }

  const TempDir dir;
  const OpenDatabase database;
  rocksdb::DB& db = database.db();
};

StoredEntries scan_directly(MergedCursor& cursor, const SortedRuns& runs,
                            const detail::KeyRange& range) {
  StoredEntries entries;
  for (cursor.open(runs, range); cursor.next();) {
    entries.emplace_back(cursor.key(), cursor.value());
  }
  return entries;
}

TEST_CASE("files read directly give what RocksDB gives", "[direct][random]") {
  std::mt19937_64 random(test_seed());
  const auto pick = [&]<typename T>(std::initializer_list<T> choices) {
    return std::data(choices)[random() % choices.size()];
  };
  // A map's address is a string behind its length, and some strings are longer than a KeyStart.
  const auto draw_map = [&] {
    const std::string text =
        pick({"", "k", "a-long-common-start-"}) + std::to_string(random() % 40);
    return std::string{static_cast<char>(random() % 2), static_cast<char>(text.size())} + text;
  };
  const auto draw_key = [&] { return draw_map() + std::to_string(random() % 12); };

  for (std::size_t history = 0; history < 24 * test_scale(); ++history) {
    CAPTURE(history);
    const Files files([&](rocksdb::ColumnFamilyOptions& options, Table& table) {
      options.compression =
          pick({rocksdb::kNoCompression, rocksdb::kSnappyCompression, rocksdb::kLZ4Compression});
      table.format_version = pick({2U, 3U, 4U, 5U});
      table.checksum = pick({rocksdb::kCRC32c, rocksdb::kXXH3});
      table.index_type = pick({Table::kBinarySearch, Table::kTwoLevelIndexSearch});
      table.partition_filters = false;
      table.block_restart_interval = pick({1, 3, 16});
      table.index_block_restart_interval = pick({1, 4});
      table.data_block_index_type =
          pick({Table::kDataBlockBinarySearch, Table::kDataBlockBinaryAndHash});
    });
    // The snapshots make files keep several versions of a key.
    std::vector<std::unique_ptr<rocksdb::ManagedSnapshot>> snapshots;
    for (int flush = 0; flush < 6; ++flush) {
      for (int write = 0; write < 600; ++write) {
        const std::string value(random() % pick({4U, 40U, 300U}), static_cast<char>(random()));
        const std::uint64_t kind = random() % 4;
        REQUIRE((kind == 0   ? files.db.Delete({}, draw_key())
                 : kind == 1 ? files.db.Merge({}, draw_key(), value + "+")
                             : files.db.Put({}, draw_key(), value))
                    .ok());
        if (write % 200 == 0) {
          snapshots.push_back(files.database.take_snapshot());
        }
      }
      REQUIRE(files.db.Flush({}).ok());
      if (flush == 2) {
        REQUIRE(files.db.CompactRange({}, nullptr, nullptr).ok());
      }
    }

    // Some files get their whole index or their filters.
    const SortedRuns runs = files.runs().value();
    detail::Budget budget(MemoryBudget::kDefaultBytes);
    std::shared_mutex readers;
    std::vector<std::shared_ptr<detail::ResidentParts>> parts;
    detail::WantedFilters wanted{.for_keys = true, .group_size = 1};
    for (const detail::SortedRun& run : runs) {
      for (const auto& file : run.files) {
        parts.push_back(detail::ResidentParts::lease(file, budget.index_memory(), readers));
        wanted.address_lengths.learn(draw_map().substr(1));
        if (random() % 2 == 0) {
          CHECK(parts.back()->load_index(1) == file->layout.is_partitioned);
        }
        if (random() % 3 != 0) {
          CHECK(parts.back()->build_filters(1, wanted, std::atomic(false)));
        }
      }
    }

    MergedCursor cursor;
    REQUIRE(scan_directly(cursor, runs, {"", "\2"}) == files.scan("", "\2"));
    for (int read = 0; read < 300; ++read) {
      const std::string key = draw_key();
      CAPTURE(key);
      std::string value;
      const bool exists = files.db.Get({}, key, &value).ok();
      REQUIRE(cursor.find(runs, key) == exists);
      REQUIRE((!exists || cursor.value() == value));

      const std::string map = draw_map();
      const std::string from = map + pick({"", "1", "5"});
      const std::string end = map + pick({"7", "\xFF"});
      REQUIRE(scan_directly(cursor, runs, {from, end, 1, map.size()}) == files.scan(from, end));
    }
  }
}

TEST_CASE("a file of another kind is left to RocksDB", "[direct]") {
  const int kind = GENERATE(range(0, 4));
  const Files files([&](rocksdb::ColumnFamilyOptions& options, Table& table) {
    options.compression = kind == 0 ? rocksdb::kZSTD : rocksdb::kLZ4Compression;
    table.checksum = kind == 1 ? rocksdb::kxxHash64 : rocksdb::kXXH3;
    table.index_type = kind == 2 ? Table::kBinarySearchWithFirstKey : Table::kBinarySearch;
    table.partition_filters = false;
  });
  REQUIRE(files.db.Put({}, "key", "value").ok());
  if (kind == 3) {
    REQUIRE(files.db.DeleteRange({}, files.db.DefaultColumnFamily(), "a", "b").ok());
  }
  REQUIRE(files.db.Flush({}).ok());
  CHECK_FALSE(files.runs().has_value());
}

TEST_CASE("no damaged byte of a file changes what is read directly", "[direct]") {
  const Files files([](rocksdb::ColumnFamilyOptions& options, Table& /*table*/) {
    options.compression = rocksdb::kLZ4Compression;
  });
  for (int key = 0; key < 60; ++key) {
    REQUIRE(files.db.Put({}, fmt::format("key-{}", key), std::string(30, 'v')).ok());
  }
  REQUIRE(files.db.Flush({}).ok());
  const StoredEntries expected = files.scan("", "z");
  const fs::path path = files.runs().value().front().files.front()->path;
  const std::string intact = read_file(path);
  std::size_t noticed = 0;
  for (std::size_t offset = 0; offset < intact.size(); ++offset) {
    CAPTURE(offset);
    std::string bytes = intact;
    bytes[offset] = static_cast<char>(bytes[offset] ^ (1 << (offset % 8)));
    write_file(path, bytes);
    StoredEntries entries = expected;
    const auto error = error_of([&] {
      MergedCursor cursor;
      if (const std::optional<SortedRuns> runs = files.runs()) {
        entries = scan_directly(cursor, *runs, {"", "z"});
      }
    });
    REQUIRE(entries == expected);
    REQUIRE((!error || error->kind() == ErrorKind::damaged));
    noticed += error ? 1U : 0U;
  }
  CHECK(noticed > intact.size() / 2);
}

TEST_CASE("a direct scan does not walk on through the deletes after its range", "[direct]") {
  const Files files([](rocksdb::ColumnFamilyOptions& /*options*/, Table& /*table*/) {});
  REQUIRE(files.db.Put({}, "a", "value").ok());
  for (int key = 0; key < 1000; ++key) {
    REQUIRE(files.db.Delete({}, fmt::format("c{}", key)).ok());
  }
  REQUIRE(files.db.Flush({}).ok());
  // Any scan that reached the second block would find it damaged.
  const SortedRuns runs = files.runs().value();
  const IndexedFile& file = *runs.front().files.front();
  std::string bytes = read_file(file.path);
  bytes[file.read_whole_index()->extent(1).offset] ^= 1;
  write_file(file.path, bytes);
  MergedCursor cursor;
  CHECK(scan_directly(cursor, runs, {"b", "c"}).empty());
  CHECK_FAILS(damaged, file.path, scan_directly(cursor, runs, {"b", "d"}));
}

TEST_CASE("the length of an address is guessed for the usual kinds of key", "[direct]") {
  using namespace std::string_literals;
  const std::vector<std::string> addresses = GENERATE(
      std::vector{"\0\0\0\0\0\0\0\1\0"s, "\x80\1\2\3\4\5\6\7\0"s},
      std::vector{"\3abc\0"s, "\6abcdef\0"s}, std::vector{"\0\0\0\2ab\0"s, "\0\0\0\5abcde\0"s});
  detail::AddressLengths lengths;
  for (const std::string& address : addresses) {
    lengths.learn(address);
  }
  for (const std::string& address : addresses) {
    CHECK(lengths.knows(address));
    CHECK(lengths.guess(address) == address.size());
    CHECK(lengths.guess(address + "map key") == address.size());
    CHECK(lengths.guess(address.substr(0, 4)) == 0);
  }
}

}  // namespace
}  // namespace cairn::test
