#pragma once

#include <chrono>

#include "cairn/progress.h"

namespace cairn::cli {

/// A bar on stderr, if that is a terminal and the work takes a while. It goes with this object.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// It also ends the work after SIGINT or SIGTERM, so that temporary files are removed.
  [[nodiscard]] Progress callback();

  /// For before anything else is printed.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  void draw(std::string_view stage, double fraction);

  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(300);
  bool drawn_ = false;
};

/// Thrown through the work by the callback above.
struct Interrupted {
  int signal;
};

}  // namespace cairn::cli
