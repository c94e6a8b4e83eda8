#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cairn/convert.h"
#include "cairn/garbage.h"
#include "cairn/inspect.h"

namespace cairn::cli {

enum ExitCode : std::uint8_t { kDone = 0, kFoundSomething = 1, kWrongUsage = 2, kFailed = 3 };

/// What only running a command shows to be wrong with its arguments.
struct WrongUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The arguments of the commands on snapshots.
struct Arguments {
  std::string input;
  std::string second;  ///< The output, or the other snapshot.
  bool json = false;
  OpenOptions open;
  Scope scope;

  bool quick = false;
  std::optional<std::string> key;
  std::string format = "jsonl";
  std::size_t keys = TopOptions().keys;
  std::optional<std::string> like;
  GarbageOptions garbage;

  /// Its pairs are still in the three lists below, since only the snapshot shows where to cut them.
  ConvertOptions convert;
  std::vector<std::string> drop_states;
  std::vector<std::string> drop_keys;
  std::vector<std::string> renames;
};

ExitCode run_list(const Arguments& arguments);
ExitCode run_inspect(const Arguments& arguments);
ExitCode run_files(const Arguments& arguments);
ExitCode run_dump(const Arguments& arguments);
ExitCode run_top(const Arguments& arguments);
ExitCode run_diff(const Arguments& arguments);
ExitCode run_verify(const Arguments& arguments);
ExitCode run_convert(const Arguments& arguments);
ExitCode run_import(const Arguments& arguments);
ExitCode run_gc(const Arguments& arguments);

}  // namespace cairn::cli
