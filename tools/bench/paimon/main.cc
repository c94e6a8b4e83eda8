// Cairn's side of tools/bench/peers/paimon.py.

#include <arrow/api.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <cairn/paimon.h>
#include <fmt/format.h>

#include <chrono>
#include <numeric>

namespace {

using Stopwatch = std::chrono::steady_clock;
using cairn::paimon::Batch;

double seconds_since(Stopwatch::time_point start) {
  return std::chrono::duration<double>(Stopwatch::now() - start).count();
}

std::vector<Batch> read_batches(const std::string& path) {
  const auto file = arrow::io::ReadableFile::Open(path).ValueOrDie();
  return arrow::ipc::RecordBatchFileReader::Open(file).ValueOrDie()->ToRecordBatches().ValueOrDie();
}

/// Writes `groups` times, each ending in a commit, and returns the seconds that each took.
std::vector<double> write_groups(
    const std::string& table, std::size_t groups,
    const std::function<std::span<const Batch>(std::size_t)>& batches_of) {
  const auto builder = cairn::paimon::Table::open(table).new_stream_write_builder();
  auto writer = builder.new_writer();
  auto committer = builder.new_committer();
  std::vector<double> seconds;
  for (std::size_t group = 0; group < groups; ++group) {
    const auto start = Stopwatch::now();
    for (const Batch& batch : batches_of(group)) {
      writer.write(batch);
    }
    const auto identifier = static_cast<std::int64_t>(group);
    committer.commit(identifier, writer.prepare_commit(identifier));
    seconds.push_back(seconds_since(start));
  }
  return seconds;
}

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void run(const std::string& mode, const std::string& table, const std::vector<Batch>& batches,
         std::size_t number) {
  if (mode == "rows") {
    const std::size_t groups = (batches.size() + number - 1) / number;
    fmt::print("{}\n", sum_of(write_groups(table, groups, [&](std::size_t group) {
                 return std::span(batches).subspan(
                     group * number, std::min(number, batches.size() - (group * number)));
               })));
    return;
  }
  const std::vector<Batch> few = {batches.at(0)->Slice(0, 10)};
  const std::vector<double> seconds =
      write_groups(table, std::max<std::size_t>(number, 200),
                   [&](std::size_t /*group*/) { return std::span(few); });
  fmt::print("{} {}\n", sum_of(std::span(seconds).subspan(50, 100)) / 100,
             sum_of(std::span(seconds).last(100)) / 100);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) {
    throw std::invalid_argument(
        "usage: cairn-bench-paimon rows TABLE ARROW_FILE BATCHES_PER_COMMIT, or commits TABLE "
        "ARROW_FILE COMMITS");
  }
  run(arguments[1], arguments[2], read_batches(arguments[3]), std::stoul(arguments[4]));
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
