#pragma once

#include <cstdint>
#include <memory>

#include "cairn/storage.h"
#include "formats/manifest.h"

namespace cairn::detail {

struct Found {
  enum class Kind : std::uint8_t { savepoint, checkpoints, manifest };

  Kind kind = Kind::checkpoints;
  std::shared_ptr<Storage> storage;  ///< The savepoint, or the checkpoint directory.
  Slot slot = 0;                     ///< Of a manifest.
};

/// What a user's path points at. Fails with `not_found` if it is none of these.
Found find_snapshots(const Location& where);

}  // namespace cairn::detail
