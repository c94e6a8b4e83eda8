#include "engine/store/rocksdb/live_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/rocksdb/compat.h"
#include "engine/rocksdb/open_database.h"
#include "engine/storage/stored_files.h"
#include "engine/store/file_watch.h"
#include "formats/base/fail.h"

namespace cairn::detail {
namespace {

void write_new_file(const fs::path& path, const Storage::Content& content) {
  File file(path, O_WRONLY | O_CREAT | O_EXCL);
  content([&](std::string_view bytes) { file.append(bytes); });
  file.sync();
}

void copy_start_of(const fs::path& from, const fs::path& to, std::uint64_t bytes) {
  std::uint64_t copied = 0;
  write_new_file(to, [&](const Storage::Append& append) {
    const auto take = [&](std::string_view chunk) {
      append(chunk);
      copied += chunk.size();
    };
    read_chunks(*local_storage(from.parent_path()), from.filename(), take, 0, bytes);
  });
  // A manifest that has been cut short would pass for that of an older database.
  if (bytes != kToTheEnd && copied != bytes) {
    fail(ErrorKind::damaged, "cannot capture RocksDB: {} has {} bytes, and should have {}",
         from.native(), copied, bytes);
  }
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  if (::link(from.c_str(), to.c_str()) == 0) {
    return;
  }
  if (errno != EXDEV && errno != ENOTSUP && errno != EPERM) {
    fail_io("link", from, errno);
  }
  copy_start_of(from, to, kToTheEnd);
}

}  // namespace

void link_live_files(rocksdb::DB& db, const fs::path& directory) {
  check(db.DisableFileDeletions(), "capture RocksDB");
  const std::unique_ptr<rocksdb::DB, void (*)(rocksdb::DB*)> at_the_end(&db, enable_file_deletions);
  std::vector<std::string> names;  // Each starts with a slash.
  std::uint64_t manifest_bytes = 0;
  const rocksdb::Status listed = db.GetLiveFiles(names, &manifest_bytes, /*flush_memtable=*/true);
  if (listed.IsPathNotFound() || listed.IsNotFound()) {
    fail_for_lost_files(listed.ToString());
  }
  check(listed, "capture RocksDB");
  try {
    if (::mkdir(directory.c_str(), 0755) != 0) {
      fail_io("create", directory, errno);
    }
    for (const std::string& name : names) {
      const fs::path from = db.GetName() + name;
      const fs::path to = directory / from.filename();
      if (name.starts_with("/MANIFEST-")) {
        // Compactions go on appending to the manifest, and may start another that CURRENT then
        // names.
        copy_start_of(from, to, manifest_bytes);
        write_new_file(directory / "CURRENT",
                       [&](const Storage::Append& append) { append(name.substr(1) + '\n'); });
      } else if (name != "/CURRENT" && !name.starts_with("/OPTIONS-")) {
        link_or_copy(from, to);
      }
    }
    sync_path(directory);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::not_found) {
      fail_for_lost_files(error.what());
    }
    throw;
  }
}

}  // namespace cairn::detail
