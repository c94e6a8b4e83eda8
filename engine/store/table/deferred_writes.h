#pragma once

#include <array>

#include "engine/store/table/table.h"

namespace cairn::detail {

/// One write to a table.
struct Write {
  enum class Kind : std::uint8_t { put, append, erase, put_entry, erase_entry };

  Kind kind = Kind::put;
  StateId state = 0;
  Address address;
  std::string_view map_key = {};
  std::string_view value = {};
};

/// A write that needs no read is held back for a few operations, while the processor fetches first
/// its slot and then its record. Made at once, it would wait for both, which takes several times as
/// long as the rest of it.
class DeferredWrites {
 public:
  explicit DeferredWrites(Table& table) : table_(table) {}

  void write(const Write& write) {
    const std::uint32_t mark = mark_of(write.state, write.address);
    // What has just been read is in the processor's cache, and so are the few queues.
    if (mark == last_read_ || write.address.bytes.empty() || table_.generations().any_huge() ||
        write.address.bytes.size() + write.map_key.size() + write.value.size() > kMostBytes) {
      catch_up_with(mark);
      apply(write);
    } else {
      defer(write, mark);
    }
  }

  /// Must come before each read.
  void before_read(StateId state, const Address& address) {
    catch_up_with(last_read_ = mark_of(state, address));
  }

  void apply_all();

 private:
  static constexpr std::size_t kCapacity = 16;
  static constexpr std::size_t kMostBytes = 176;

  struct Deferred {
    Write write;
    std::array<char, kMostBytes> bytes;
  };

  static std::uint32_t mark_of(StateId state, const Address& address) {
    return address.hash + static_cast<std::uint32_t>(state);
  }

  void catch_up_with(std::uint32_t mark) {
    if (oldest_ != next_) {
      apply_all_if_marked(mark);
    }
  }

  void apply_all_if_marked(std::uint32_t mark);
  void defer(const Write& write, std::uint32_t mark);
  void apply(const Write& write);

  Table& table_;
  std::size_t oldest_ = 0;
  std::size_t next_ = 0;
  std::uint32_t last_read_ = 0;
  std::array<std::uint32_t, kCapacity> marks_{};
  std::array<Deferred, kCapacity> ring_{};
};

}  // namespace cairn::detail
