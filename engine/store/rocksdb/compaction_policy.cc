#include "engine/store/rocksdb/compaction_policy.h"

#include <algorithm>

namespace cairn::detail {
namespace {

/// The sums over some files.
struct Totals {
  Totals() = default;
  explicit Totals(std::span<const rocksdb::SstFileMetaData> files) { add(files); }

  void add(std::span<const rocksdb::SstFileMetaData> files) {
    for (const rocksdb::SstFileMetaData& file : files) {
      bytes += file.size;
      deletes += file.num_deletions;
      values += file.num_entries - std::min(file.num_deletions, file.num_entries);
    }
  }

  /// Whether the deletes cover a third of the values. The floor keeps a small state that is often
  /// cleared from being compacted at every checkpoint.
  [[nodiscard]] bool is_much_deleted(const Thresholds& thresholds) const {
    return deletes > 0 && 3 * deletes >= values && bytes >= thresholds.file_bytes / 64;
  }

  /// The bytes that are left if each delete removes a value of the average size.
  [[nodiscard]] std::uint64_t live_bytes() const {
    const auto live = static_cast<double>(values - std::min(values, deletes));
    return static_cast<std::uint64_t>(static_cast<double>(bytes) * live /
                                      static_cast<double>(std::max<std::uint64_t>(values, 1)));
  }

  std::uint64_t bytes = 0;
  std::uint64_t values = 0;
  std::uint64_t deletes = 0;
};

}  // namespace

std::optional<Compaction> CompactionPolicy::first_of_stacks(const auto& choose) const {
  for (int number = 1; number <= last_level(); ++number) {
    for (const File& file : level(number)) {
      if (std::optional<Compaction> chosen = choose(stack_from({number, {&file, 1}}))) {
        return chosen;
      }
    }
  }
  return std::nullopt;
}

std::optional<Compaction> CompactionPolicy::for_level0(std::uint64_t room_bytes) const {
  std::optional<Compaction> chosen = choose_in_level0(room_bytes);
  if (!chosen || chosen->output_level == 0) {
    return chosen;
  }
  // With a full stack, moving down would rewrite level 1. It is cheaper to make room first.
  const std::optional<Compaction> making_room = is_full() ? for_similar_runs() : std::nullopt;
  return making_room ? making_room : chosen;
}

std::optional<Compaction> CompactionPolicy::for_fewer_files() const {
  const std::optional<Compaction> chosen = for_similar_runs();
  return chosen ? chosen : for_small_neighbours();
}

std::optional<Compaction> CompactionPolicy::for_large_old_file(std::uint64_t most_bytes) const {
  const Files files = level(0);
  if (files.empty() || is_full() ||
      files.back().size < std::max(smallest_run_bytes(), thresholds_.file_bytes / 16) ||
      files.back().size > most_bytes || files.back().size < 8 * files.front().size) {
    return std::nullopt;
  }
  return move_down(files.last(1));
}

std::optional<Compaction> CompactionPolicy::for_deletes() const {
  std::optional<Compaction> chosen =
      first_of_stacks([&](const Stack& stack) -> std::optional<Compaction> {
        Totals totals;
        for (const Run& run : stack) {
          totals.add(run.files);
        }
        if (Totals(stack.front().files).deletes == 0 || !totals.is_much_deleted(thresholds_)) {
          return std::nullopt;
        }
        return merge_top(stack, stack.size());
      });
  if (chosen) {
    return chosen;
  }
  // Deletes in level 0 have to move down first, where they can be applied stripe by stripe.
  Totals all;
  for (const rocksdb::LevelMetaData& each : family_.levels) {
    all.add(each.files);
  }
  if (all.is_much_deleted(thresholds_) && 4 * Totals(level(0)).deletes >= all.deletes) {
    return move_down(level(0));
  }
  return std::nullopt;
}

std::optional<Compaction> CompactionPolicy::for_file(const std::string& name) const {
  if (std::ranges::count(level(0), name, &File::name) > 0) {
    return move_down(level(0));
  }
  for (int number = 1; number <= last_level(); ++number) {
    const Files files = level(number);
    if (const auto file = std::ranges::find(files, name, &File::name); file != files.end()) {
      const Stack stack = stack_from({number, {file, 1}});
      return merge_top(stack, stack.size());
    }
  }
  return std::nullopt;
}

CompactionPolicy::Stack CompactionPolicy::stack_from(const Run& top) const {
  std::string_view lowest = top.files.front().smallestkey;
  std::string_view highest = top.files.front().largestkey;
  const auto widen_to = [&](Files files) {
    for (const File& file : files) {
      lowest = std::min<std::string_view>(lowest, file.smallestkey);
      highest = std::max<std::string_view>(highest, file.largestkey);
    }
  };
  widen_to(top.files);
  Stack stack{top};
  for (int number = top.level + 1; number <= last_level(); ++number) {
    const Files files = level(number);
    const auto first = std::ranges::partition_point(
        files, [&](const File& file) { return file.largestkey < lowest; });
    const auto end = std::ranges::partition_point(
        files, [&](const File& file) { return file.smallestkey <= highest; });
    if (first < end) {
      stack.push_back({number, {first, end}});
      widen_to(stack.back().files);
    }
  }
  return stack;
}

std::size_t CompactionPolicy::memory_bytes_for(std::span<const Run> runs) const {
  std::vector<Files> inputs;
  for (const Run& run : runs) {
    const std::size_t files_each = run.level == 0 ? 1 : run.files.size();
    for (std::size_t first = 0; first < run.files.size(); first += files_each) {
      inputs.push_back(run.files.subspan(first, files_each));
    }
  }
  return memory_.bytes_for(inputs);
}

/// The result goes as deep as it can, because RocksDB cannot move a file down later without
/// rewriting it.
Compaction CompactionPolicy::merge_top(Stack stack, std::size_t runs) const {
  Compaction compaction;
  // The newest files of level 0 and the lowest runs can be left out without breaking the order.
  for (Run& top = stack.front();;) {
    compaction.memory_bytes = memory_bytes_for(std::span(stack).first(runs));
    const std::size_t top_inputs = top.level == 0 ? top.files.size() : 1;
    if (compaction.memory_bytes <= memory_.allowed_bytes() || top_inputs + runs - 1 <= 2) {
      break;
    }
    if (runs > 2) {
      --runs;
    } else {
      top.files = top.files.subspan(1);
    }
  }
  compaction.output_level = runs < stack.size() ? stack[runs].level - 1 : last_level();
  Totals totals;
  for (const Run& run : std::span(stack).first(runs)) {
    totals.add(run.files);
    std::ranges::transform(run.files, std::back_inserter(compaction.files), &File::name);
  }
  compaction.output_bytes = totals.live_bytes();
  return compaction;
}

/// Taking more files at once saves rewriting them, but past this size makes one checkpoint large.
std::uint64_t CompactionPolicy::ample_bytes() const {
  return std::max(family_.size / 8, thresholds_.file_bytes / 4);
}

/// What is worth a level of its own. Five doublings, one for each level above the last, lead from a
/// 32nd of the state to all of it.
std::uint64_t CompactionPolicy::smallest_run_bytes() const {
  return std::min(family_.size / 32, 4 * thresholds_.file_bytes);
}

/// Returns how many runs from the top of a stack are worth merging, which is 1 if none are. The
/// lowest of them must not be much larger than those above it together.
std::size_t CompactionPolicy::similar_runs(const Stack& stack) const {
  // A full stack has too few levels for runs that only double in size from one to the next.
  const double ratio = is_full() ? 4 : 1.1;
  std::size_t runs = 1;
  std::uint64_t above = Totals(stack.front().files).bytes;
  for (std::size_t i = 1; i < stack.size(); ++i) {
    const std::uint64_t bytes = Totals(stack[i].files).bytes;
    const bool may_grow = runs == 1 && stack.front().level > 0;
    const bool adds_little = 4 * bytes <= above;
    if (above + bytes > ample_bytes() && !may_grow && !adds_little) {
      break;
    }
    if (static_cast<double>(bytes) <= ratio * static_cast<double>(above)) {
      runs = i + 1;
    }
    above += bytes;
  }
  return runs;
}

/// Tiny files all count as the same size, since opening a file costs more than copying their bytes.
std::uint64_t CompactionPolicy::weight(const File& file) const {
  return std::max(file.size, thresholds_.file_bytes / 1024);
}

/// Whether merging these files at least triples the size of the file that each entry is in.
bool CompactionPolicy::is_balanced(Files files) const {
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  for (const File& file : files) {
    total += weight(file);
    largest = std::max(largest, weight(file));
  }
  return 3 * largest <= total;
}

/// The files of level 0 from the newest on, up to one that is larger than all before it and two
/// more flushes. Leaving out the rest keeps small flushes from setting off the merge of a burst of
/// large ones.
CompactionPolicy::Files CompactionPolicy::recent_files() const {
  const Files files = level(0);
  std::size_t count = 1;
  for (std::uint64_t newer = weight(files[0]);
       count < files.size() && weight(files[count]) <= newer + (2 * weight(files[0])); ++count) {
    newer += weight(files[count]);
  }
  return files.first(count);
}

/// The balanced group that rewrites the least for each file that it removes. It is empty if there
/// is none.
CompactionPolicy::Files CompactionPolicy::cheapest_group(Files files) const {
  const auto cost = [](Files own) { return Totals(own).bytes / (own.size() - 1); };
  Files group;
  for (std::size_t count = 4; count <= files.size(); ++count) {
    for (std::size_t first = 0; first + count <= files.size(); ++first) {
      const Files candidate = files.subspan(first, count);
      if (is_balanced(candidate) && (group.empty() || cost(candidate) <= cost(group))) {
        group = candidate;
      }
    }
  }
  return group;
}

/// Moves down as many of the oldest files as the next checkpoint has room for, and at least one.
Compaction CompactionPolicy::move_some_down(Files oldest_of_level0,
                                            std::uint64_t room_bytes) const {
  const std::uint64_t limit = std::max(ample_bytes(), room_bytes);
  Files files = oldest_of_level0;
  while (files.size() > 1 && Totals(files).bytes > limit) {
    files = files.subspan(1);
  }
  return move_down(files);
}

Compaction CompactionPolicy::move_down(Files oldest_of_level0) const {
  const Stack stack = stack_from({0, oldest_of_level0});
  const bool overlaps_level1 = stack.size() > 1 && stack[1].level == 1;
  return merge_top(stack, std::max<std::size_t>(similar_runs(stack), overlaps_level1 ? 2 : 1));
}

std::optional<Compaction> CompactionPolicy::choose_in_level0(std::uint64_t room_bytes) const {
  const Files files = level(0);  // The newest comes first.
  if (files.size() < thresholds_.level0_files) {
    return std::nullopt;
  }
  // RocksDB before 7.10 orders level 0 by sequence numbers. An ingested file may have none, and
  // merging around such a file would give an order that RocksDB then reports as corruption.
  const bool has_no_order = std::ranges::count(files, 0U, &File::smallest_seqno) > 0;
  if (has_no_order || files.size() > thresholds_.crowded_level0_files()) {
    return move_down(files);
  }

  const Files recent = recent_files();
  Files group = cheapest_group(recent);
  if (group.empty()) {
    if (files.size() < thresholds_.crowded_level0_files()) {
      return std::nullopt;
    }
    // Level 0 has to shrink, even if that rewrites a file for the sake of much smaller ones.
    group = files.first(std::min(std::max<std::size_t>(recent.size(), 3), files.size()));
    if (group.size() < 2 || 8 * Totals(group).bytes > files.back().size) {
      return move_some_down(files, room_bytes);
    }
  }
  const Files with_older(group.begin(), files.end());
  const std::uint64_t bytes = Totals(group).bytes;
  // The group can move down only after the older files. A small group is not worth moving those.
  if (bytes >= ample_bytes() ||
      (bytes >= smallest_run_bytes() && Totals(with_older).bytes <= 2 * bytes)) {
    return move_some_down(with_older, room_bytes);
  }
  Compaction compaction = merge_top({{0, group}}, 1);
  compaction.output_level = 0;
  return compaction;
}

std::optional<Compaction> CompactionPolicy::for_similar_runs() const {
  return first_of_stacks([&](const Stack& stack) -> std::optional<Compaction> {
    const std::size_t runs = similar_runs(stack);
    return runs > 1 ? std::optional(merge_top(stack, runs)) : std::nullopt;
  });
}

/// Keys that keep rising, as in one key's map, give files that overlap nothing. Those files are put
/// beside each other, and no other rule would ever merge them.
std::optional<Compaction> CompactionPolicy::for_small_neighbours() const {
  constexpr std::size_t kNeighbours = 6;
  for (int number = 1; number <= last_level(); ++number) {
    for (Files rest = level(number); rest.size() >= kNeighbours; rest = rest.subspan(1)) {
      const Files group = rest.first(kNeighbours);
      // The result must be one file, or the same files could be merged again and again.
      const bool gives_one_file =
          Totals(group).bytes <= thresholds_.file_bytes / 2 &&
          stripes_.in_one_stripe(group.front().smallestkey, group.back().largestkey);
      if (gives_one_file && is_balanced(group)) {
        return merge_top(stack_from({number, group}), 1);
      }
    }
  }
  return std::nullopt;
}

}  // namespace cairn::detail
