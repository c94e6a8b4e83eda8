#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <iostream>

#include "cairn/inspect.h"
#include "cairn/log.h"
#include "cairn/savepoint.h"
#include "reports.h"
#include "terminal.h"

namespace cairn::cli {
namespace {

enum ExitCode : std::uint8_t { kDone = 0, kDamageFound = 1, kWrongUsage = 2, kFailed = 3 };

class Program {
 public:
  Program() {
    app_.set_version_flag("--version", "cairn " CAIRN_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "A SNAPSHOT is a savepoint, a checkpoint's manifest, or a directory of checkpoints, which\n"
        "means the newest. Exit codes: 0 done, 1 damage found, 2 wrong usage, 3 anything else.");

    command("list", "Show checkpoints with their size and the bytes each added", "DIR",
            &Program::list);
    snapshot_command("inspect", "Show operators, states, types and sizes", &Program::inspect);

    CLI::App& dump = snapshot_command("dump", "Print entries as JSON Lines", &Program::dump);
    text_option(dump, "--uid", dump_.operator_name, "Only this operator, by name or hex id");
    text_option(dump, "--state", dump_.state, "Only this state");
    text_option(dump, "--key", dump_.key, "Only this key");

    command("verify", "Read every byte, of all checkpoints in a directory", "SNAPSHOT",
            &Program::verify);

    CLI::App& convert =
        snapshot_command("convert", "Write a savepoint in Flink's format", &Program::convert);
    convert.add_option("OUT", output_, "The savepoint's directory, which must not exist")
        ->required();
    convert.add_flag("--compress", savepoint_.compress, "Compress keyed state with Snappy");
  }

  ExitCode run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kDone : kWrongUsage;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kWrongUsage;
    }
    flush_output();
    return exit_code_;
  }

 private:
  using Action = void (Program::*)();

  CLI::App& command(const char* name, const char* help, const char* input, Action action) {
    CLI::App& added = *app_.add_subcommand(name, help);
    added.add_option(input, input_)->required();
    added.add_flag("--json", json_, "Print JSON");
    added.add_flag_callback("-v,--verbose", [] { set_log_level(LogLevel::info); }, "Log to stderr");
    added.callback([this, action] { (this->*action)(); });
    return added;
  }

  CLI::App& snapshot_command(const char* name, const char* help, Action action) {
    CLI::App& added = command(name, help, "SNAPSHOT", action);
    added.add_option("--checkpoint", checkpoint_, "This id in a directory, and not the newest");
    return added;
  }

  /// CLI11 would take an empty value for an absent one, but "" is a key like any other.
  static void text_option(CLI::App& command, const char* name, std::optional<std::string>& value,
                          const char* help) {
    command.add_option_function<std::string>(
        name, [&value](const std::string& given) { value = given; }, help);
  }

  void report(const auto& result) const { json_ ? print_json(result) : print_text(result); }

  [[nodiscard]] Snapshot open() const { return Snapshot::open(input_, checkpoint_); }

  void list() {
    const std::vector<ListedCheckpoint> checkpoints = list_checkpoints(input_);
    report(checkpoints);
    const auto damaged = [](const ListedCheckpoint& each) { return !each.snapshot; };
    exit_code_ = std::ranges::any_of(checkpoints, damaged) ? kDamageFound : kDone;
  }

  void inspect() { report(open().info()); }

  void dump() { cairn::dump(open(), dump_, print_line); }

  void verify() {
    const VerifyReport found = cairn::verify(input_);
    report(found);
    exit_code_ = found.damage.empty() ? kDone : kDamageFound;
  }

  void convert() {
    const Snapshot from = open();
    report(Conversion{from.info(), write_savepoint(from, output_, savepoint_).info()});
  }

  CLI::App app_{"Looks into Cairn's checkpoints and savepoints, and converts them.", "cairn"};
  std::string input_;
  std::string output_;
  std::optional<CheckpointId> checkpoint_;
  bool json_ = false;
  DumpOptions dump_;
  SavepointOptions savepoint_;
  ExitCode exit_code_ = kDone;
};

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) {
  // A closed pipe then shows as a failed write, and temporary files are still removed.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return cairn::cli::Program().run(argc, argv);
  } catch (const cairn::cli::OutputClosed&) {
    return cairn::cli::kDone;
  } catch (const std::exception& error) {
    std::cerr << "cairn: " << cairn::cli::printable(error.what()) << '\n';
    return cairn::cli::kFailed;
  }
}
