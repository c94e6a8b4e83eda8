#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cairn/bytes.h"

// The entries of one key group in a canonical stream:
//
//   group = (u16 state, (blob key, blob value)+)+, FF FF
//
// The top bit of a key's first byte marks the last entry of its state.

namespace cairn::detail::flink {

struct GroupEntry {
  std::size_t state = 0;
  std::string_view key;
  std::string_view value;
};

class GroupWriter {
 public:
  void add(const GroupEntry& entry);

  /// Ends the group. One without entries has no bytes at all.
  void finish();

  /// The bytes that are final: all after `finish`, else those before the latest entry, which may
  /// yet be marked.
  [[nodiscard]] std::string_view ready() const { return buffer_.view().substr(0, ready_bytes_); }
  void drop_ready();

 private:
  void end_run(std::uint16_t next);

  ByteWriter buffer_;
  std::size_t ready_bytes_ = 0;
  std::optional<std::size_t> state_;
};

/// Parses a group whose bytes come in pieces.
class GroupParser {
 public:
  /// Takes the next entry from the front of `bytes`. Returns nullopt, and leaves what it could not
  /// use, if more bytes are needed or the group has ended. The entry is valid until the next call,
  /// while the bytes are.
  std::optional<GroupEntry> next(std::string_view& bytes);

  [[nodiscard]] bool ended() const { return ended_; }

 private:
  std::optional<std::size_t> state_;
  bool ended_ = false;
  std::string unmarked_key_;
};

}  // namespace cairn::detail::flink
