#include "engine/store/rocksdb/sorted_files.h"

#include <algorithm>

#include "engine/rocksdb/file_ends.h"
#include "engine/rocksdb/file_system.h"
#include "engine/support/unique_id.h"

namespace cairn::detail {

namespace {

rocksdb::Options options_for(const Family& family) {
  rocksdb::Options options(rocksdb::DBOptions(), family.options);
  options.env = sorted_files_env();
  return options;
}

/// A file of level 0 moves down in one piece, which a single checkpoint then has to store. So it is
/// kept to a small part of the state.
std::uint64_t file_bytes_for(const Database& database, const Family& family,
                             SortedFiles::Level level) {
  const std::uint64_t usual = family.options.target_file_size_base;
  return level == SortedFiles::Level::bottom
             ? usual
             : std::clamp(database.opened()->stored_bytes(family.handle) / 6, usual / 2, 4 * usual);
}

}  // namespace

SortedFiles::SortedFiles(const Database& database, const Family& family, Level level)
    : database_(*database.opened()),
      stripes_(database.stripes()),
      family_(family),
      level_(level),
      file_bytes_(file_bytes_for(database, family, level)) {}

void SortedFiles::add(const Change& change) {
  if (level_ == Level::bottom && (last_group_.empty() || !change.key.starts_with(last_group_))) {
    if (writer_ != nullptr && stripes_.ends_file(last_group_, change.key, writer_->FileSize())) {
      finish_file();
    }
    last_group_ = change.key.substr(0, stripes_.prefix().size());
  }
  if (writer_ == nullptr) {
    writer_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(), options_for(family_),
                                                       family_.handle,
                                                       /*invalidate_page_cache=*/false);
    paths_.push_back(database_.scratch()->path() / (unique_id() + ".sst"));
    check(writer_->Open(paths_.back()), "create a sorted file");
  }
  switch (change.kind) {
    case Change::Kind::put:
      check(writer_->Put(change.key, change.value), "write a sorted file");
      break;
    case Change::Kind::append:
      check(writer_->Merge(change.key, change.value), "write a sorted file");
      break;
    case Change::Kind::erase:
      check(writer_->Delete(change.key), "write a sorted file");
      break;
  }
  if (writer_->FileSize() >= file_bytes_) {
    finish_file();
  }
}

void SortedFiles::finish_file() {
  if (writer_ != nullptr) {
    check(writer_->Finish(), "write a sorted file");
    writer_.reset();
  }
}

void SortedFiles::ingest() {
  finish_file();
  if (paths_.empty()) {
    return;
  }
  // RocksDB before 7.10 orders level 0 by sequence numbers, and may get that wrong when the write
  // buffer holds entries that are older than an ingested file.
  check(database_.db().Flush(rocksdb::FlushOptions(), family_.handle), "flush the write buffer");
  const FileEnds ends(paths_);
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  check(database_.db().IngestExternalFile(family_.handle, std::exchange(paths_, {}), options),
        "ingest sorted files");
}

}  // namespace cairn::detail
