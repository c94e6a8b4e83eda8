#include "engine/rocksdb/file_system.h"

#include <sys/resource.h>

#include <algorithm>
#include <functional>
#include <list>
#include <mutex>

#include "engine/rocksdb/compat.h"

namespace cairn::detail {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// The limit is read each time, because a program may change it while it runs.
std::size_t most_pooled_descriptors() {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::max<std::size_t>(limit.rlim_cur / 4, 1) : 1;
}

/// A file for random reads that holds a descriptor only while the pool has room for it.
/// Thread-safe.
class PooledFile final : public rocksdb::FSRandomAccessFile {
 public:
  using OpenFile = std::shared_ptr<rocksdb::FSRandomAccessFile>;

  PooledFile(std::string path, const rocksdb::FileOptions& options)
      : path_(std::move(path)), options_(options) {}
  PooledFile(const PooledFile&) = delete;
  PooledFile& operator=(const PooledFile&) = delete;

  ~PooledFile() override {
    const std::scoped_lock lock(pool().mutex);
    if (open_ != nullptr) {
      pool().files.erase(position_);
    }
  }

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& options,
                rocksdb::Slice* result, char* scratch, IODebugContext* debug) const override {
    OpenFile file;
    const IOStatus status = open(file);
    return status.ok() ? file->Read(offset, size, options, result, scratch, debug) : status;
  }

  IOStatus Prefetch(std::uint64_t offset, std::size_t size, const IOOptions& options,
                    IODebugContext* debug) override {
    OpenFile file;
    const IOStatus status = open(file);
    return status.ok() ? file->Prefetch(offset, size, options, debug) : status;
  }

  /// The result stays open for as long as the caller holds it, even if the pool lets go of it.
  IOStatus open(OpenFile& file) const {
    {
      const std::scoped_lock lock(mutex_);
      recently_used_ = true;
      file = open_;
    }
    if (file != nullptr) {
      return IOStatus::OK();
    }
    std::unique_ptr<rocksdb::FSRandomAccessFile> opened;
    IOStatus status =
        rocksdb::FileSystem::Default()->NewRandomAccessFile(path_, options_, &opened, nullptr);
    if (status.ok()) {
      file = std::move(opened);
      join_pool(file);
    }
    return status;
  }

 private:
  /// The files that have a descriptor. The pool's mutex is taken before that of a file.
  struct Pool {
    std::mutex mutex;
    std::list<const PooledFile*> files;
  };

  static Pool& pool() {
    // It is never destroyed, since a database may be open until the process ends.
    static Pool* const kPool = new Pool;
    return *kPool;
  }

  /// Makes room by the clock algorithm: a file that has been read since its last turn goes to the
  /// back of the queue, and another loses its descriptor.
  void join_pool(const OpenFile& file) const {
    const std::size_t limit = most_pooled_descriptors();
    const std::scoped_lock pool_lock(pool().mutex);
    std::list<const PooledFile*>& files = pool().files;
    for (std::size_t reprieves = files.size(); files.size() >= limit;) {
      const PooledFile& oldest = *files.front();
      const std::scoped_lock lock(oldest.mutex_);
      if (std::exchange(oldest.recently_used_, false) && reprieves > 0) {
        --reprieves;
        files.splice(files.end(), files, files.begin());
      } else {
        oldest.open_.reset();
        files.pop_front();
      }
    }
    const std::scoped_lock lock(mutex_);
    if (open_ == nullptr) {  // Another thread may have opened the file meanwhile.
      position_ = files.insert(files.end(), this);
      open_ = file;
    }
  }

  const std::string path_;
  const rocksdb::FileOptions options_;
  mutable std::mutex mutex_;
  mutable bool recently_used_ = false;

  // Changing these two needs both mutexes, and reading them needs either.
  mutable OpenFile open_;
  mutable std::list<const PooledFile*>::iterator position_;
};

/// A file that is open only during each write. RocksDB gathers up to a megabyte for one write.
class BrieflyOpenFile final : public rocksdb::FSWritableFile {
 public:
  BrieflyOpenFile(std::string path, const rocksdb::FileOptions& options)
      : path_(std::move(path)), options_(options) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    size_ += data.size();
    return while_open([&](FSWritableFile& file) { return file.Append(data, options, debug); });
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    return while_open([&](FSWritableFile& file) { return file.Sync(options, debug); });
  }

  IOStatus Flush(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return {}; }

  std::uint64_t GetFileSize(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return size_;
  }

 private:
  IOStatus while_open(const std::function<IOStatus(FSWritableFile&)>& use) const {
    std::unique_ptr<FSWritableFile> file;
    IOStatus status =
        rocksdb::FileSystem::Default()->ReopenWritableFile(path_, options_, &file, nullptr);
    status = status.ok() ? use(*file) : status;
    return status.ok() ? file->Close({}, nullptr) : status;
  }

  const std::string path_;
  const rocksdb::FileOptions options_;
  std::uint64_t size_ = 0;
};

class SortedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  SortedFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "cairn.SortedFiles"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* /*debug*/) override {
    *file = std::make_unique<BrieflyOpenFile>(path, options);
    return IOStatus::OK();
  }
};

class ClosedDirectory final : public rocksdb::FSDirectory {
 public:
  explicit ClosedDirectory(std::string path) : path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    std::unique_ptr<rocksdb::FSDirectory> opened;
    const IOStatus status =
        rocksdb::FileSystem::Default()->NewDirectory(path_, options, &opened, debug);
    return status.ok() ? opened->Fsync(options, debug) : status;
  }

  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }

 private:
  const std::string path_;
};

class FrugalFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  FrugalFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "cairn.Frugal"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* /*debug*/) override {
    auto pooled = std::make_unique<PooledFile>(path, options);
    PooledFile::OpenFile opened;
    IOStatus status = pooled->open(opened);
    if (status.ok()) {
      *file = std::move(pooled);
    }
    return status;
  }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    if (kOptionsFileIsOptional && name.starts_with("OPTIONS-")) {
      return IOStatus::NotSupported("Cairn needs no options file");
    }
    return target()->NewWritableFile(path, options, file, debug);
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<ClosedDirectory>(path);
    return IOStatus::OK();
  }

  IOStatus LockFile(const std::string& /*path*/, const IOOptions& /*options*/,
                    rocksdb::FileLock** lock, IODebugContext* /*debug*/) override {
    *lock = nullptr;
    return IOStatus::OK();
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> frugal_file_system() {
  return std::make_shared<FrugalFileSystem>();
}

rocksdb::Env* sorted_files_env() {
  // It is never destroyed, since a flush may run until the process ends.
  static rocksdb::Env* const kEnv =
      rocksdb::NewCompositeEnv(std::make_shared<SortedFileSystem>()).release();
  return kEnv;
}

}  // namespace cairn::detail
