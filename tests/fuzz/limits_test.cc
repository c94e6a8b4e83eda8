#include "formats/flink/metadata.h"
#include "formats/flink/serializer_snapshot.h"
#include "formats/flink/stream_headers.h"
#include "tests/support/process.h"
#include "tests/support/rig.h"

namespace cairn::test {
namespace {

void check_refused_in_little_memory(const Strings& command, std::string_view cause) {
  const Outcome outcome = run(within_256_mib(command));
  CHECK(outcome.status == 3);
  CHECK_CONTAINS(outcome.err, cause);
}

std::string metadata_start() {
  return std::string(detail::flink::kMetadataMagic) + encode(std::int32_t{3}) +
         encode(std::int64_t{1});
}

TEST_CASE("counts and sizes beyond the limits are refused before memory is taken for them",
          "[fuzz]") {
  const TempDir dir;
  const std::string most = encode(std::numeric_limits<std::int32_t>::max());
  const std::string none = encode(std::int32_t{0});
  const std::string one_operator = none + encode(std::int32_t{1}) + std::string(16, 'i');
  for (const std::string& rest : {most, none + most, one_operator + most + most + none + most}) {
    write_file(dir / "counts/_metadata", metadata_start() + rest + std::string(1000, '\0'));
    check_refused_in_little_memory({"cairn", "inspect", dir / "counts"}, "_metadata");
  }
  for (const char* name : {"_metadata", "_cairn", "manifests/0000000001.pb"}) {
    const TempDir huge;
    write_file(huge / name, metadata_start());
    fs::resize_file(huge / name, std::uint64_t{5} << 30);
    check_refused_in_little_memory({"cairn", "inspect", huge.path()}, "too large");
  }
}

TEST_CASE("nesting beyond the limits is refused, or left undecoded, before the stack ends",
          "[fuzz]") {
  const TempDir dir;
  write_file(dir / "rows", R"({"uid":"op","state":"s","kind":"value","key":1,"value":)" +
                               std::string(1'000'000, '[') + std::string(1'000'000, ']') + "}");
  check_refused_in_little_memory({"cairn", "import", dir / "rows", dir / "out"}, "nest");

  const Type element{TypeKind::int8};
  const std::string inner = detail::flink::serializer_snapshot(element);
  const std::string list = detail::flink::serializer_snapshot({TypeKind::list, {element}});
  std::string deep;
  for (int depth = 0; depth < 100'000; ++depth) {
    deep += list.substr(0, list.size() - inner.size());
  }
  const std::string header = detail::flink::keyed_header(
      {.kind = TypeKind::opaque, .name = "deep", .description = deep + inner},
      std::vector<StateInfo>{{.name = "s", .value_type = element}}, false);
  const detail::flink::KeyedHandle handle{{0, 1}, {0}, {"stream", header.size()}};
  const detail::flink::OperatorMetadata op{.id = detail::flink::operator_id("op"),
                                           .parallelism = 1,
                                           .max_parallelism = 1,
                                           .subtasks = {{.keyed_state = handle}}};
  write_file(dir / "deep/_metadata", serialize(detail::flink::Metadata{1, {}, {op}}));
  write_file(dir / "deep/stream", header);
  CHECK_CONTAINS(output_of(within_256_mib({"cairn", "inspect", dir / "deep"})), "opaque");
}

}  // namespace
}  // namespace cairn::test
