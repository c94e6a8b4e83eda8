#include "commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cairn/error.h"
#include "columnar_commands.h"
#include "progress_bar.h"
#include "reports.h"
#include "terminal.h"

namespace cairn::cli {
namespace {

void report(const Arguments& arguments, const auto& result) {
  arguments.json ? print_json(result) : print_text(result);
}

/// Runs `work` with a progress callback, whose bar is gone when the result is there.
auto with_progress(const auto& work) {
  ProgressBar bar;
  return work(bar.callback());
}

Snapshot open(const std::string& path, const OpenOptions& options) {
  Snapshot snapshot = Snapshot::open(path, options);
  std::ranges::for_each(snapshot.info().warnings, print_note);
  return snapshot;
}

/// Both halves may hold the separator, so the cut is after the first that ends an operator's name.
std::vector<std::pair<std::string, std::string>> cut_after_operators(
    const Snapshot& snapshot, const std::vector<std::string>& texts, char separator) {
  const auto is_operator = [&](const std::string& name) {
    try {
      return !snapshot.find_operator(name).id.empty();
    } catch (const Error&) {
      return false;
    }
  };
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& text : texts) {
    std::size_t cut = text.find(separator);
    while (cut != std::string::npos && !is_operator(text.substr(0, cut))) {
      cut = text.find(separator, cut + 1);
    }
    cut = cut != std::string::npos ? cut : text.find(separator);
    pairs.emplace_back(text.substr(0, cut), text.substr(cut + 1));
  }
  return pairs;
}

std::string file_or_stdin(const std::string& name) { return name == "-" ? "/dev/stdin" : name; }

}  // namespace

ExitCode run_list(const Arguments& arguments) {
  const std::vector<ListedCheckpoint> checkpoints =
      list_checkpoints(arguments.input, arguments.open);
  report(arguments, checkpoints);
  return std::ranges::all_of(checkpoints,
                             [](const ListedCheckpoint& each) { return each.snapshot.has_value(); })
             ? kDone
             : kFoundSomething;
}

ExitCode run_inspect(const Arguments& arguments) {
  const Snapshot snapshot = Snapshot::open(arguments.input, arguments.open);
  SnapshotInfo info = snapshot.info();
  if (const auto& name = arguments.scope.uid) {
    info.operators = {snapshot.find_operator(*name)};
  }
  if (!arguments.quick) {
    info = with_progress([&](const Progress& progress) {
      return count_entries(snapshot, arguments.scope.uid, progress);
    });
  }
  report(arguments, info);
  std::ranges::for_each(info.warnings, print_note);
  return kDone;
}

ExitCode run_files(const Arguments& arguments) {
  const std::vector<NeededFile> files = needed_files(arguments.input, arguments.open);
  report(arguments, files);
  if (const auto missing = std::ranges::count(files, false, &NeededFile::present); missing > 0) {
    print_note(
        fmt::format("{} of these {} files are not here, or not whole", missing, files.size()));
  }
  return kDone;
}

ExitCode run_dump(const Arguments& arguments) {
  if ((arguments.format == "parquet") == arguments.second.empty()) {
    throw WrongUsage("--format parquet and --output DIR go together");
  }
  const Snapshot snapshot = open(arguments.input, arguments.open);
  if (arguments.format == "parquet") {
    report(arguments, with_progress([&](const Progress& progress) {
             return write_parquet(snapshot, arguments.second,
                                  {arguments.scope, arguments.key, {}, progress});
           }));
    return kDone;
  }
  const auto format =
      arguments.format == "csv" ? DumpOptions::Format::csv : DumpOptions::Format::json_lines;
  ProgressBar bar;
  dump(snapshot,
       {arguments.scope, arguments.key, format,
        ::isatty(STDOUT_FILENO) == 1 ? Progress() : bar.callback()},
       print);
  return kDone;
}

ExitCode run_top(const Arguments& arguments) {
  const Snapshot snapshot = open(arguments.input, arguments.open);
  report(arguments, with_progress([&](const Progress& progress) {
           return top(snapshot, {arguments.scope, arguments.keys, progress});
         }));
  return kDone;
}

ExitCode run_diff(const Arguments& arguments) try {
  const Snapshot before = open(arguments.input, arguments.open);
  const Snapshot after = open(arguments.second, arguments.open);
  ProgressBar bar;
  const DiffSummary summary =
      diff(before, after, {arguments.scope, bar.callback()}, [&](const Difference& difference) {
        bar.clear();
        report(arguments, difference);
      });
  bar.clear();
  std::ranges::for_each(summary.notes, print_note);
  if (summary.added + summary.removed + summary.changed == 0) {
    return summary.changed_attachments == 0 ? kDone : kFoundSomething;
  }
  print_note(fmt::format("{} added, {} removed, {} changed", summary.added, summary.removed,
                         summary.changed));
  return kFoundSomething;
} catch (const OutputClosed&) {
  return kFoundSomething;  // it writes nothing but differences
}

ExitCode run_verify(const Arguments& arguments) {
  const VerifyReport found = with_progress(
      [&](const Progress& progress) { return verify(arguments.input, arguments.open, progress); });
  report(arguments, found);
  return found.damage.empty() ? kDone : kFoundSomething;
}

ExitCode run_convert(const Arguments& arguments) {
  const Snapshot from = open(arguments.input, arguments.open);
  ConvertOptions options = arguments.convert;
  options.drop_states = cut_after_operators(from, arguments.drop_states, ':');
  options.drop_keys = cut_after_operators(from, arguments.drop_keys, ':');
  options.rename_uids = cut_after_operators(from, arguments.renames, '=');
  if (options.patch) {
    options.patch = file_or_stdin(*options.patch);
  }
  report(arguments, ConversionReport{&from.info(), with_progress([&](const Progress& progress) {
                                       options.savepoint.progress = progress;
                                       return convert(from, arguments.second, options);
                                     })});
  return kDone;
}

ExitCode run_import(const Arguments& arguments) {
  const ConvertOptions& shared = arguments.convert;
  ImportOptions options{
      arguments.like ? std::optional(open(*arguments.like, arguments.open)) : std::nullopt,
      shared.parallelism, shared.max_parallelism, shared.discard_in_flight, shared.savepoint};
  report(arguments, ConversionReport{nullptr, with_progress([&](const Progress& progress) {
                                       options.savepoint.progress = progress;
                                       return import_rows(file_or_stdin(arguments.input),
                                                          arguments.second, options);
                                     })});
  return kDone;
}

ExitCode run_gc(const Arguments& arguments) {
  report(arguments, CollectionReport{collect_garbage(arguments.input, arguments.garbage),
                                     arguments.garbage.dry_run});
  return kDone;
}

}  // namespace cairn::cli
