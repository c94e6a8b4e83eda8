#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace cairn::test {

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "cairn-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), name);
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path fixture(std::string_view name) {
  return fs::path(CAIRN_PROGRAM_DIR).parent_path() / "fixtures" / name;
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

void write_file(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) {
    throw std::system_error(errno, std::generic_category(), path);
  }
}

void flip_byte(const fs::path& path) {
  std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  const auto middle = static_cast<std::streamoff>(fs::file_size(path) / 2);
  const int byte = file.seekg(middle).get();
  file.seekp(middle).put(static_cast<char>(~byte)).flush();
}

std::map<std::string, std::string> read_tree(const fs::path& directory) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) {
      files[entry.path().lexically_relative(directory)] = read_file(entry.path());
    }
  }
  return files;
}

std::uint64_t bytes_in(const fs::path& directory, std::string_view ending) {
  std::uint64_t total = 0;
  std::error_code gone;
  for (fs::directory_iterator entry(directory, gone); !gone && entry != fs::directory_iterator();
       entry.increment(gone)) {
    std::error_code error;
    if (entry->is_directory(error)) {
      total += bytes_in(entry->path(), ending);
    } else if (const auto size = entry->file_size(error);
               !error && entry->path().native().ends_with(ending)) {
      total += size;
    }
  }
  return total;
}

}  // namespace cairn::test
