#include "progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <utility>

#include "terminal.h"

namespace cairn::cli {
namespace {

std::atomic<int> pending_signal = 0;

/// A second signal of the kind ends the process at once.
void defer(int signal) {
  struct sigaction action = {};
  if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
    action.sa_handler = [](int received) { pending_signal = received; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace

Progress ProgressBar::callback() {
  return [this, terminal = ::isatty(STDERR_FILENO) == 1, first = true](std::string_view stage,
                                                                       double fraction) mutable {
    if (pending_signal != 0) {
      throw Interrupted{pending_signal};
    }
    if (std::exchange(first, false)) {
      defer(SIGINT);
      defer(SIGTERM);
    }
    if (terminal && Clock::now() >= next_draw_) {
      draw(stage, fraction);
    }
  };
}

void ProgressBar::draw(std::string_view stage, double fraction) {
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  drawn_ = true;
  std::cerr << fmt::format("\r\x1B[K{} [{:<30}] {:.0f}%", stage, bar(fraction, 30), 100 * fraction)
            << std::flush;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) {
    std::cerr << "\r\x1B[K" << std::flush;
  }
}

}  // namespace cairn::cli
