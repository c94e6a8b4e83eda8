#include "engine/snapshot/canonical_source.h"

#include <algorithm>

#include "engine/storage/stored_files.h"
#include "formats/checksum.h"
#include "formats/entry_layout.h"
#include "formats/fail.h"
#include "formats/flink/group_stream.h"
#include "formats/flink/snappy_frames.h"

namespace cairn::detail {
namespace {

struct Stream {
  std::shared_ptr<Storage> storage;
  std::string path;
  bool compressed;
  std::size_t state_count;
  GroupPrefix prefix;
};

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// Bytes that are added at the back and used from the front.
struct Window {
  /// Drops what has been used. Append to the result, then call `refresh`.
  std::string& open() { return buffer.erase(0, buffer.size() - unused.size()); }
  void refresh() { unused = buffer; }

  std::string buffer;
  std::string_view unused;
};

class GroupCursor final : public Cursor {
 public:
  GroupCursor(Stream stream, KeyGroup group, Extent extent, std::optional<std::size_t> state)
      : stream_(std::move(stream)),
        prefix_(stream_.prefix.of(group)),
        context_(fmt::format("cannot read key group {} of {}", group,
                             locate(*stream_.storage, stream_.path))),
        unread_(extent),
        wanted_(state),
        done_(extent.size == 0) {
    if (!done_) {
      with_context(context_, [&] { check(); });
    }
  }

  std::optional<Entry> next() override {
    return with_context(context_, [&]() -> std::optional<Entry> {
      while (!done_) {
        const auto entry = parser_.next(plain_.unused);
        if (!entry) {
          done_ = parser_.ended();
          refill_unless_done();
        } else if (entry->state >= stream_.state_count || !entry->key.starts_with(prefix_)) {
          fail(ErrorKind::damaged, "an entry belongs to an unknown state or another key group");
        } else if (!wanted_ || entry->state == *wanted_) {
          return Entry{entry->state, entry->key, entry->value};
        }
      }
      return std::nullopt;
    });
  }

 private:
  void check() const {
    Checksum checksum;
    try {
      read_chunks(
          *stream_.storage, stream_.path, [&](std::string_view bytes) { checksum.add(bytes); },
          unread_.offset, unread_.size);
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::not_found ? Error(ErrorKind::damaged, "the file is missing")
                                                 : error;
    }
    if (checksum.value() != unread_.checksum) {
      fail(ErrorKind::damaged, "it has checksum {:016x}, expected {:016x}", checksum.value(),
           unread_.checksum);
    }
  }

  void refill_unless_done() {
    if (done_) {
      return;
    }
    if (!stream_.compressed) {
      read_more(plain_);
      return;
    }
    std::string& plain = plain_.open();
    while (!flink::take_snappy_chunk(framed_.unused, plain)) {
      read_more(framed_);
    }
    plain_.refresh();
  }

  void read_more(Window& window) {
    const std::size_t count = std::min<std::uint64_t>(unread_.size, kChunkBytes);
    std::string& buffer = window.open();
    buffer.resize(buffer.size() + count);
    if (count == 0 || stream_.storage->read(stream_.path, unread_.offset,
                                            std::span(buffer).last(count)) < count) {
      fail(ErrorKind::damaged, "it is cut short");
    }
    unread_.offset += count;
    unread_.size -= count;
    window.refresh();
  }

  const Stream stream_;
  const std::string prefix_;
  const std::string context_;
  Extent unread_;
  const std::optional<std::size_t> wanted_;
  bool done_;
  Window framed_;
  Window plain_;
  flink::GroupParser parser_;
};

class CanonicalSource final : public KeyedSource {
 public:
  CanonicalSource(Stream stream, KeyGroup first, std::vector<Extent> extents)
      : stream_(std::move(stream)), first_(first), extents_(std::move(extents)) {}

  std::unique_ptr<Cursor> read(KeyGroup group, std::optional<std::size_t> state) override {
    return std::make_unique<GroupCursor>(stream_, group, extents_.at(group - first_), state);
  }

 private:
  const Stream stream_;
  const KeyGroup first_;
  const std::vector<Extent> extents_;
};

}  // namespace

std::shared_ptr<KeyedSource> canonical_source(std::shared_ptr<Storage> storage,
                                              const flink::KeyedHandle& handle,
                                              const SubtaskState& subtask, bool compressed) {
  // A group's length is not stored: it reaches to the next one that is not empty.
  std::vector<Extent> extents(handle.offsets.size());
  std::uint64_t end = handle.stream.size;
  for (std::size_t i = extents.size(); i-- > 0;) {
    const std::uint64_t offset = handle.offsets[i];
    if (offset >= end) {
      fail(ErrorKind::damaged, "the key group offsets of {} are out of order",
           locate(*storage, handle.stream.path));
    }
    if (offset != 0) {
      extents[i] = {offset, end - offset, subtask.key_group_checksums[i]};
      end = offset;
    }
  }
  Stream stream{std::move(storage), handle.stream.path, compressed, subtask.keyed_states.size(),
                GroupPrefix(subtask.partitioning.max_parallelism())};
  return std::make_shared<CanonicalSource>(std::move(stream), handle.key_groups.first,
                                           std::move(extents));
}

}  // namespace cairn::detail
