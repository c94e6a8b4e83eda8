#include "formats/flink/metadata.h"

#include <murmurhash.h>

#include <array>

#include "cairn/bytes.h"
#include "formats/fail.h"
#include "formats/flink/java_io.h"

namespace cairn::detail::flink {
namespace {

constexpr std::int32_t kMagic = 0x4960672D;
constexpr std::int32_t kVersion = 3;
constexpr std::size_t kOperatorIdBytes = 16;
constexpr std::int32_t kNone = 0;  // an empty list, or an absent operator state

constexpr std::uint8_t kNullHandle = 0;
constexpr std::uint8_t kOperatorStateHandle = 4;
constexpr std::uint8_t kRelativeFileHandle = 6;
constexpr std::uint8_t kCanonicalHandle = 7;

template <typename T>
void expect(ByteReader& in, T expected, std::string_view what) {
  if (const T found = in.read<T>(); found != expected) {
    fail(ErrorKind::incompatible, "the {} is {}, and Cairn reads only {}", what, found, expected);
  }
}

void write_offsets(const std::vector<std::uint64_t>& offsets, ByteWriter& out) {
  out.write_count(offsets.size());
  for (const std::uint64_t offset : offsets) {
    out.write(offset);
  }
}

template <typename Read>
auto read_list(ByteReader& in, const Read& read) {
  std::vector<decltype(read(in))> items;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    items.push_back(read(in));
  }
  return items;
}

std::vector<std::uint64_t> read_offsets(ByteReader& in) {
  return read_list(in, [](ByteReader& from) { return from.read<std::uint64_t>(); });
}

void write(const StreamHandle& stream, ByteWriter& out) {
  out.write(kRelativeFileHandle);
  write_utf(stream.path, out);
  out.write(stream.size);
}

StreamHandle read_stream(ByteReader& in) {
  expect(in, kRelativeFileHandle, "type of a stream handle");
  return {read_utf(in), in.read<std::uint64_t>()};
}

void write(const SubtaskMetadata& subtask, ByteWriter& out) {
  out.write(subtask.index);
  out.write(static_cast<std::int32_t>(subtask.operator_state.has_value()));
  if (subtask.operator_state) {
    out.write(kOperatorStateHandle);
    out.write_count(subtask.operator_state->parts.size());
    for (const OperatorStatePart& part : subtask.operator_state->parts) {
      write_utf(part.name, out);
      out.write(static_cast<std::uint8_t>(part.distribution));
      write_offsets(part.offsets, out);
    }
    write(subtask.operator_state->stream, out);
  }
  out.write(kNone);  // raw operator state
  out.write(subtask.keyed_state ? kCanonicalHandle : kNullHandle);
  if (subtask.keyed_state) {
    out.write(subtask.keyed_state->key_groups.first);
    write_offsets(subtask.keyed_state->offsets, out);
    write(subtask.keyed_state->stream, out);
  }
  out.write(kNullHandle);  // raw keyed state
  out.write(kNone);        // input channels
  out.write(kNone);        // output channels
}

OperatorStatePart read_part(ByteReader& in) {
  return {read_utf(in), static_cast<Distribution>(in.read<std::uint8_t>()), read_offsets(in)};
}

SubtaskMetadata read_subtask(ByteReader& in) {
  SubtaskMetadata subtask{.index = in.read<std::uint32_t>()};
  if (in.read<std::int32_t>() != kNone) {
    expect(in, kOperatorStateHandle, "type of an operator state handle");
    subtask.operator_state = OperatorStateHandle{read_list(in, read_part), read_stream(in)};
  }
  expect(in, kNone, "number of raw operator states");
  if (ByteReader(in).read<std::uint8_t>() == kNullHandle) {
    in.read_bytes(1);
  } else {
    expect(in, kCanonicalHandle, "type of a keyed state handle");
    const auto first = in.read<KeyGroup>();
    std::vector<std::uint64_t> offsets = read_offsets(in);
    const KeyGroupRange key_groups{first, first + static_cast<KeyGroup>(offsets.size())};
    subtask.keyed_state = KeyedHandle{key_groups, std::move(offsets), read_stream(in)};
  }
  expect(in, kNullHandle, "type of a raw keyed state handle");
  expect(in, kNone, "number of input channel states");
  expect(in, kNone, "number of output channel states");
  return subtask;
}

OperatorMetadata read_operator(ByteReader& in) {
  OperatorMetadata metadata{std::string(in.read_bytes(kOperatorIdBytes)), in.read<std::uint32_t>(),
                            in.read<std::uint32_t>()};
  expect(in, kNullHandle, "type of a coordinator state handle");
  metadata.subtasks = read_list(in, read_subtask);
  return metadata;
}

}  // namespace

std::string operator_id(std::string_view uid) {
  std::array<std::uint64_t, 2> halves{};
  lmmh_x64_128(uid.data(), static_cast<unsigned>(uid.size()), 0, halves.data());
  std::string id;
  for (std::size_t i = 0; i < kOperatorIdBytes; ++i) {
    id += static_cast<char>(halves.at(i / 8) >> (8 * (i % 8)));
  }
  return id;
}

std::string serialize(const Metadata& metadata) {
  ByteWriter out;
  out.write(kMagic);
  out.write(kVersion);
  out.write(metadata.checkpoint_id);
  out.write(kNone);  // master states
  out.write_count(metadata.operators.size());
  for (const OperatorMetadata& op : metadata.operators) {
    out.write_bytes(op.id);
    out.write(op.parallelism);
    out.write(op.max_parallelism);
    out.write(kNullHandle);  // coordinator state
    out.write_count(op.subtasks.size());
    for (const SubtaskMetadata& subtask : op.subtasks) {
      write(subtask, out);
    }
  }
  return std::string(out.view());
}

Metadata parse_metadata(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.read<std::int32_t>() != kMagic) {
    fail(ErrorKind::damaged, "it does not start as Flink's metadata does");
  }
  expect(in, kVersion, "metadata version");
  Metadata metadata{.checkpoint_id = in.read<std::int64_t>()};
  expect(in, kNone, "number of master states");
  metadata.operators = read_list(in, read_operator);
  in.expect_end();
  return metadata;
}

}  // namespace cairn::detail::flink
