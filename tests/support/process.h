#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace cairn::test {

struct Outcome {
  int status = 0;  ///< The exit code, or minus the signal that ended it.
  std::string out;
  std::string err;
};

/// A child process, which is killed with this object. A bare name is one of Cairn's programs.
class Process {
 public:
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// On stdout or stderr.
  [[nodiscard]] bool has_printed() const { return bytes_in(output_.path()) > 0; }
  void send(int signal) const;
  void kill() const { send(SIGKILL); }
  Outcome wait();

 private:
  TempDir output_;
  pid_t id_ = 0;
};

inline Outcome run(std::vector<std::string> command) { return Process(std::move(command)).wait(); }

/// The command, with its heap and its stacks limited to 256 MiB together, unless it is sanitized.
std::vector<std::string> within_256_mib(std::vector<std::string> command);

/// Runs a command that must succeed, and returns its stdout.
std::string output_of(std::vector<std::string> command);

}  // namespace cairn::test
