#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace cairn {

/// Lets state expire, by the backend's clock. In lists and maps each element expires on its own.
struct Ttl {
  enum class Refresh : std::uint8_t { on_write, on_read_and_write };

  enum class Expired : std::uint8_t {
    hidden,
    visible,  ///< Until it is cleaned up, which the read that returns it also does.
  };

  /// It may differ from the one that the state was stored with, and then applies to old data too.
  std::chrono::milliseconds duration{};
  Refresh refresh = Refresh::on_write;
  Expired expired = Expired::hidden;

  /// How long expired data that nothing touches may stay on disk. Removing it rewrites the state's
  /// files, so this also limits how often that happens. The default is half the duration, but at
  /// least ten seconds and at most a day.
  std::optional<std::chrono::milliseconds> cleanup_delay = {};
};

}  // namespace cairn
