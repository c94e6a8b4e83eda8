#include "tests/support/system_calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <string>
#include <utility>

namespace cairn::test {
namespace {

using CallKind = SystemCall::Kind;

struct Interception {
  std::string root;
  CallHandler handler;
};

std::atomic<bool> intercepting = false;
std::mutex interception_mutex;
std::shared_ptr<const Interception> interception;
thread_local bool calls_directly = false;

/// The function that ours stands in front of: a sanitizer's, or the C library's.
template <typename Function>
Function* next_function(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::filesystem::path path_of_descriptor(int descriptor) {
  std::error_code closed;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed);
}

/// The call is on `descriptor` if there is no `path`.
ssize_t dispatch(CallKind kind, const char* path, int descriptor, std::size_t bytes,
                 const auto& perform) {
  if (!intercepting.load(std::memory_order_relaxed) || calls_directly) {
    return perform(bytes);
  }
  const DirectCalls direct;
  const SystemCall call{kind, path != nullptr ? path : path_of_descriptor(descriptor), descriptor,
                        bytes, perform};
  std::unique_lock lock(interception_mutex);
  const auto current = interception;
  lock.unlock();
  return current != nullptr && call.path.native().starts_with(current->root)
             ? current->handler(call)
             : perform(bytes);
}

int dispatch_path(CallKind kind, const char* path, const auto& perform) {
  return static_cast<int>(
      dispatch(kind, path, -1, 0, [&](std::size_t /*bytes*/) -> ssize_t { return perform(); }));
}

int dispatch_sync(int descriptor, int (*sync)(int)) {
  return static_cast<int>(
      dispatch(CallKind::sync, nullptr, descriptor, 0,
               [&](std::size_t /*bytes*/) -> ssize_t { return sync(descriptor); }));
}

}  // namespace

void intercept_system_calls(const std::filesystem::path& root, CallHandler handler) {
  const std::scoped_lock lock(interception_mutex);
  interception = std::make_shared<Interception>(Interception{root, std::move(handler)});
  intercepting = true;
}

void stop_intercepting() {
  const std::scoped_lock lock(interception_mutex);
  intercepting = false;
  interception.reset();
}

DirectCalls::DirectCalls() : before_(std::exchange(calls_directly, true)) {}
DirectCalls::~DirectCalls() { calls_directly = before_; }

// Each has the C library's name only for the linker, so it cannot clash with the system's headers.
// NOLINTBEGIN(misc-use-internal-linkage)
int own_open(const char* path, int flags, mode_t mode) asm("open");
int own_openat(int directory, const char* path, int flags, mode_t mode) asm("openat");
int own_mkdir(const char* path, mode_t mode) asm("mkdir");
int own_link(const char* from, const char* to) asm("link");
int own_rename(const char* from, const char* to) asm("rename");
int own_renameat2(int from_directory, const char* from, int to_directory, const char* to,
                  unsigned flags) asm("renameat2");
int own_unlink(const char* path) asm("unlink");
ssize_t own_pread(int descriptor, void* into, std::size_t bytes, off_t offset) asm("pread");
ssize_t own_write(int descriptor, const void* from, std::size_t bytes) asm("write");
int own_fsync(int descriptor) asm("fsync");
int own_fdatasync(int descriptor) asm("fdatasync");
// NOLINTEND(misc-use-internal-linkage)

int own_open(const char* path, int flags, mode_t mode) {
  static const auto next = next_function(own_open, "open");
  return dispatch_path((flags & O_CREAT) != 0 ? CallKind::create : CallKind::open, path,
                       [&] { return next(path, flags, mode); });
}

// This is how the standard library opens a directory.
int own_openat(int directory, const char* path, int flags, mode_t mode) {
  static const auto next = next_function(own_openat, "openat");
  return dispatch_path(CallKind::open, path, [&] { return next(directory, path, flags, mode); });
}

int own_mkdir(const char* path, mode_t mode) {
  static const auto next = next_function(own_mkdir, "mkdir");
  return dispatch_path(CallKind::create, path, [&] { return next(path, mode); });
}

int own_link(const char* from, const char* to) {
  static const auto next = next_function(own_link, "link");
  return dispatch_path(CallKind::link, to, [&] { return next(from, to); });
}

int own_rename(const char* from, const char* to) {
  static const auto next = next_function(own_rename, "rename");
  return dispatch_path(CallKind::rename, to, [&] { return next(from, to); });
}

int own_renameat2(int from_directory, const char* from, int to_directory, const char* to,
                  unsigned flags) {
  static const auto next = next_function(own_renameat2, "renameat2");
  return dispatch_path(CallKind::rename, to,
                       [&] { return next(from_directory, from, to_directory, to, flags); });
}

int own_unlink(const char* path) {
  static const auto next = next_function(own_unlink, "unlink");
  return dispatch_path(CallKind::remove, path, [&] { return next(path); });
}

ssize_t own_pread(int descriptor, void* into, std::size_t bytes, off_t offset) {
  static const auto next = next_function(own_pread, "pread");
  return dispatch(CallKind::read, nullptr, descriptor, bytes,
                  [&](std::size_t most) { return next(descriptor, into, most, offset); });
}

ssize_t own_write(int descriptor, const void* from, std::size_t bytes) {
  static const auto next = next_function(own_write, "write");
  return dispatch(CallKind::write, nullptr, descriptor, bytes,
                  [&](std::size_t most) { return next(descriptor, from, most); });
}

int own_fsync(int descriptor) {
  static const auto next = next_function(own_fsync, "fsync");
  return dispatch_sync(descriptor, next);
}

int own_fdatasync(int descriptor) {
  static const auto next = next_function(own_fdatasync, "fdatasync");
  return dispatch_sync(descriptor, next);
}

}  // namespace cairn::test
