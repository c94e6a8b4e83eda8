#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace cairn::test {

namespace fs = std::filesystem;

/// A new directory that goes with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(std::string_view name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// A file or folder of tests/fixtures/flink.tar.xz, such as `2.2.0/simple-heap`.
fs::path fixture(std::string_view name);

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

/// Inverts the middle byte of a file in place, so that its hard links see it too.
void flip_byte(const fs::path& path);

/// The contents of all files below a directory, by relative path.
std::map<std::string, std::string> read_tree(const fs::path& directory);

/// The size of the files below a directory whose names end so. They may come and go meanwhile.
std::uint64_t bytes_in(const fs::path& directory, std::string_view ending = "");

}  // namespace cairn::test
