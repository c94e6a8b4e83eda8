#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "tests/support/support.h"

namespace cairn::test {

Process::Process(std::vector<std::string> command) {
  command.front() = fs::path(CAIRN_PROGRAM_DIR) / command.front();
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (output_ / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, (output_ / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  const int error =
      posix_spawn(&id_, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), command.front());
  }
}

Process::~Process() {
  if (id_ != 0) {
    kill();
    ::waitpid(id_, nullptr, 0);
  }
}

void Process::send(int signal) const {
  if (id_ != 0) {
    ::kill(id_, signal);
  }
}

Outcome Process::wait() {
  int status = 0;
  ::waitpid(std::exchange(id_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(output_ / "out"),
          read_file(output_ / "err")};
}

std::vector<std::string> within_256_mib(std::vector<std::string> command) {
#ifndef CAIRN_SANITIZED
  command.front() = fs::path(CAIRN_PROGRAM_DIR) / command.front();
  command.insert(command.begin(), {"/bin/sh", "-c", R"(ulimit -d 262144 && exec "$@")", "sh"});
#endif
  return command;
}

std::string output_of(std::vector<std::string> command) {
  CAPTURE(command);
  const Outcome outcome = run(std::move(command));
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

}  // namespace cairn::test
