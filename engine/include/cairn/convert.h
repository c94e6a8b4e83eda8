#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cairn/savepoint.h"

// Writes savepoints that differ from their source. What `write_savepoint` promises holds here too,
// and any thread may call these. An operator is given by its name or its hex id, as the source has
// it. Rows are those of `dump`, which docs/commands.md describes.

namespace cairn {

/// An edit that matches nothing is a `not_found` error.
struct ConvertOptions {
  /// For every operator, except those whose max parallelism of 1 says that they are not parallel.
  /// A max parallelism that does not divide the old one needs keys whose hash Cairn knows.
  std::optional<std::uint32_t> parallelism = {};
  std::optional<std::uint32_t> max_parallelism = {};

  std::vector<std::string> drop_uids = {};

  /// Each pair starts with an operator. It ends with a state, with a key as in DumpOptions, which
  /// goes from all states and timers, or with a new name or hex id.
  std::vector<std::pair<std::string, std::string>> drop_states = {};
  std::vector<std::pair<std::string, std::string>> drop_keys = {};
  std::vector<std::pair<std::string, std::string>> rename_uids = {};

  /// A file of rows to set, or with `"delete":true` to delete. They are held in memory.
  std::optional<std::filesystem::path> patch = {};

  /// Lose the records in an unaligned checkpoint, instead of refusing it.
  bool discard_in_flight = false;

  SavepointOptions savepoint = {};
};

struct Conversion {
  Snapshot savepoint;
  std::vector<std::string> changes;  ///< What was changed, lost or assumed, in words.
};

Conversion convert(const Snapshot& from, const std::filesystem::path& directory,
                   const ConvertOptions& options = {});

struct ImportOptions {
  /// Gives the operators, the types, and all state that has no key. Without it, the types are
  /// guessed from the first row of each state.
  std::optional<Snapshot> like = {};

  /// As in ConvertOptions. Without `like` the defaults are 1 and 128.
  std::optional<std::uint32_t> parallelism = {};
  std::optional<std::uint32_t> max_parallelism = {};
  bool discard_in_flight = false;

  SavepointOptions savepoint = {};
};

/// Writes a savepoint from a file of rows in any order and of any size. A bad row is a `bad_input`
/// error that names its line, and so are two rows that give one entry different values.
Conversion import_rows(const std::filesystem::path& rows, const std::filesystem::path& directory,
                       const ImportOptions& options = {});

}  // namespace cairn
