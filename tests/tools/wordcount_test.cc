#include <csignal>

#include "tests/support/process.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

Counts::Map parse_counts(const std::string& output) {
  Counts::Map counts;
  for (const std::string& line : lines_of(output)) {
    counts[line.substr(line.find('\t') + 1)] += std::stoll(line);
  }
  return counts;
}

CheckpointId newest_id(const fs::path& state) {
  const auto listed = fs::exists(state / "checkpoints") ? list_checkpoints(state / "checkpoints")
                                                        : std::vector<ListedCheckpoint>();
  return listed.empty() ? 0 : listed.back().id.value();
}

TEST_CASE("wordcount splits at ASCII white space and keeps all other bytes", "[wordcount]") {
  const TempDir dir;
  write_file(dir / "one", std::string("é\t\xFF\r\n\v\f é a\0b", 15));
  write_file(dir / "empty", "");
  write_file(dir / "two", "é\n");
  const Strings command{"wordcount", "--state",     dir / "state",
                        dir / "one", dir / "empty", dir / "two"};
  const Counts::Map expected{{"é", 3}, {"\xFF", 1}, {std::string("a\0b", 3), 1}};
  CHECK(parse_counts(output_of(command)) == expected);
  CHECK(parse_counts(output_of(command)) == expected);
}

TEST_CASE("wordcount is exact after being killed again and again", "[wordcount][random][threads]") {
  const TempDir dir;
  std::mt19937_64 random(test_seed());
  Counts::Map expected;
  std::string text;
  for (std::size_t i = 0; i < 200'000 * test_scale(); ++i) {
    const std::string word = fmt::format("wörd{}", random() % (1 + (random() % 20'000)));
    ++expected[word];
    text += word + ' ';
  }
  write_file(dir / "text", text);
  const auto command = [&](const char* every) {
    return Strings{"wordcount",
                   "--state",
                   dir / "state",
                   "--backend",
                   std::array{"rocksdb", "heap", "changelog"}.at(random() % 3),
                   "--every",
                   every,
                   "--parallelism",
                   std::to_string(1 + (random() % 3)),
                   dir / "text"};
  };

  for (std::size_t kills = 0; kills < 16 * test_scale(); ++kills) {
    const CheckpointId target = newest_id(dir / "state") + static_cast<CheckpointId>(random() % 4);
    Process process(command("200"));
    REQUIRE(eventually([&] { return newest_id(dir / "state") >= target; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
    process.kill();
    REQUIRE(process.wait().status == -SIGKILL);
  }
  CHECK((parse_counts(output_of(command("50000"))) == expected));
  CHECK(verify(dir / "state/checkpoints").damage.empty());
  CHECK(fs::is_empty(dir / "state/work"));
}

TEST_CASE("wordcount starts from a savepoint, reading position included", "[wordcount]") {
  const TempDir dir;
  write_file(dir / "text", "a b a ");
  output_of({"wordcount", "--state", dir / "first", dir / "text"});
  output_of({"cairn", "convert", dir / "first/checkpoints", dir / "savepoint"});
  write_file(dir / "text", "a b a c a");
  CHECK(parse_counts(output_of({"wordcount", "--state", dir / "second", "--from", dir / "savepoint",
                                "--parallelism", "3", dir / "text"})) ==
        Counts::Map{{"a", 3}, {"b", 1}, {"c", 1}});
}

TEST_CASE("wordcount refuses input that it cannot go on with", "[wordcount]") {
  const TempDir dir;
  write_file(dir / "text", "one two");
  output_of({"wordcount", "--state", dir / "state", dir / "text"});
  write_file(dir / "text", "another text");
  const Outcome changed = run({"wordcount", "--state", dir / "state", dir / "text"});
  CHECK(changed.status == 3);
  CHECK_CONTAINS(changed.err, "is not the file that was being counted");
  CHECK_CONTAINS(run({"wordcount", "--state", dir / "state", dir / "missing"}).err, "No such file");
  CHECK(run({"wordcount", "--state", dir / "state", "--every", "0", dir / "text"}).status == 2);
}

}  // namespace
}  // namespace cairn::test
