#include "tests/support/durability.h"

#include <sys/stat.h>

#include <set>

#include "tests/support/files.h"

namespace cairn::test {
namespace {

fs::path through_descriptor(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace

void write_image(const DiskImage& image, const fs::path& root) {
  for (const auto& [path, bytes] : image) {
    bytes ? write_file(root / path, *bytes) : void(fs::create_directories(root / path));
  }
}

void Durability::note_created(const fs::path& path) {
  if (struct stat status = {}; ::stat(path.c_str(), &status) == 0) {
    nodes_.erase(status.st_ino);
  }
}

void Durability::note_synced(int descriptor) {
  const fs::path path = through_descriptor(descriptor);
  Node& node = *node_at(path);
  if (node.is_directory) {
    node.synced_entries = entries_in(path);
  } else if (!node.lost_writes) {
    node.synced_bytes = read_file(path);
  }
}

void Durability::note_failed_sync(int descriptor) {
  node_at(through_descriptor(descriptor))->lost_writes = true;
}

std::shared_ptr<Durability::Node> Durability::node_at(const fs::path& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) {
    return nullptr;
  }
  std::shared_ptr<Node>& node = nodes_[status.st_ino];
  if (node == nullptr) {
    node = std::make_shared<Node>(Node{S_ISDIR(status.st_mode)});
  }
  return node;
}

Durability::Entries Durability::entries_in(const fs::path& directory) {
  Entries entries;
  std::error_code gone;
  for (fs::directory_iterator entry(directory, gone); !gone && entry != fs::directory_iterator();
       entry.increment(gone)) {
    if (auto node = node_at(entry->path())) {
      entries[entry->path().filename()] = std::move(node);
    }
  }
  return entries;
}

DiskImage Durability::after_crash(Survivors survivors, std::mt19937_64& random) {
  Crash crash{survivors, random};
  add_node(*node_at(root_), "", /*exists=*/true, crash);
  crash.image.erase("");
  return std::move(crash.image);
}

void Durability::add_node(const Node& node, const fs::path& relative, bool exists, Crash& crash) {
  using enum Survivors;
  if (!node.is_directory) {
    std::string& bytes = crash.image[relative].emplace(node.synced_bytes);
    if (exists && (crash.survivors == everything || crash.survivors == some)) {
      const std::string written = read_file(root_ / relative);
      const std::size_t unsynced = written.size() - std::min(bytes.size(), written.size());
      bytes = written.substr(
          0, written.size() - (crash.survivors == some ? crash.random() % (unsynced + 1) : 0));
    }
    return;
  }
  crash.image[relative] = std::nullopt;
  Entries synced = node.synced_entries;
  Entries current = exists ? entries_in(root_ / relative) : synced;
  std::set<std::string> all_names;
  for (const Entries* entries : {&synced, &current}) {
    for (const auto& [name, child] : *entries) {
      all_names.insert(name);
    }
  }
  for (const std::string& name : all_names) {
    const bool changed = crash.survivors == everything || crash.survivors == names ||
                         (crash.survivors == deletions && current[name] == nullptr) ||
                         (crash.survivors == some && crash.random() % 2 == 0);
    if (const auto child = (changed ? current : synced)[name];
        child != nullptr && relative / name != "work") {
      add_node(*child, relative / name, exists && child == current[name], crash);
    }
  }
}

}  // namespace cairn::test
