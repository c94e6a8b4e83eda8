#pragma once

#include <array>

#include "engine/table/records/lists.h"
#include "engine/table/records/paged_map.h"
#include "engine/table/records/queue_writes.h"
#include "engine/table/records/values.h"
#include "engine/table/write.h"

namespace cairn::detail {

/// Holds a write back for a few operations, while the processor fetches first its bucket and then
/// its record, if it has one. Made at once, the write would wait for those cache misses, which take
/// several times as long as the rest of it.
///
/// Writes to one address are applied in their order, and before any read of that address. Whoever
/// looks at the entries in another way, as a freeze does, must call `apply_all` first.
class DeferredWrites {
 public:
  explicit DeferredWrites(RecordTable& table) : table_(table) {}

  [[gnu::always_inline]] void write(const Write& write) {
    const std::uint32_t address_hash = table_.hashed(write.address.bytes).hash;
    const std::uint32_t fingerprint =
        fingerprint_of(write.state, write.address.group, address_hash);
    const std::uint32_t hash =
        is_to_queue(write) ? table_.hashed(write.map_key).hash : address_hash;
    // Waiting gains nothing for what has just been read, which is in the processor's cache. An
    // append to a huge list may be refused, which its own caller must hear.
    if ((fingerprint == last_read_ && !is_to_queue(write)) ||
        table_.generations().memory().any_huge() ||
        write.address.bytes.size() + write.map_key.size() + write.value.size() > kMostBytes) {
      catch_up_with(fingerprint);
      apply(write, hash);
      return;
    }
    table_.subtable(write.state, write.address.group).prefetch_bucket(hash);
    Deferred& deferred = ring_[next_ % kCapacity];
    fingerprints_[next_ % kCapacity] = fingerprint;
    ++next_;
    deferred.state = static_cast<std::uint32_t>(write.state);
    deferred.group = write.address.group;
    deferred.hash = hash;
    deferred.kind = write.kind;
    deferred.address_size = static_cast<std::uint8_t>(write.address.bytes.size());
    deferred.key_size = static_cast<std::uint8_t>(write.map_key.size());
    deferred.value_size = static_cast<std::uint8_t>(write.value.size());
    char* const bytes = deferred.bytes.data();
    copy_bytes(write.address.bytes, bytes);
    copy_bytes(write.map_key, bytes + write.address.bytes.size());
    copy_bytes(write.value, bytes + write.address.bytes.size() + write.map_key.size());
    advance();
  }

  /// Applies the deferred writes if any of them may be to this address.
  void before_read(StateId state, KeyGroup group, std::uint32_t hash) {
    last_read_ = fingerprint_of(state, group, hash);
    catch_up_with(last_read_);
  }

  void apply_all();

 private:
  static constexpr std::size_t kCapacity = 16;
  static constexpr std::size_t kMostBytes = 176;

  struct Deferred {
    std::uint32_t state;
    KeyGroup group;
    std::uint32_t hash;  // of the address, or of a queue's element
    Write::Kind kind;
    std::uint8_t address_size;
    std::uint8_t key_size;
    std::uint8_t value_size;
    std::array<char, kMostBytes> bytes;
  };

  /// Equal addresses have equal fingerprints. A collision only applies writes early.
  static std::uint32_t fingerprint_of(StateId state, KeyGroup group, std::uint32_t hash) {
    return hash + (static_cast<std::uint32_t>(state) << 16) + group;
  }

  static bool is_to_queue(const Write& write) {
    return QueueWrites::applies_to(write.address, write.map_key, write.value);
  }

  void catch_up_with(std::uint32_t fingerprint) {
    if (oldest_ != next_) {
      apply_all_if_any_has(fingerprint);
    }
  }

  void apply_all_if_any_has(std::uint32_t fingerprint);

  /// Moves each write on by a stage, after one has been added: the one halfway through the ring
  /// fetches its record, and the oldest is applied.
  void advance();
  void apply_oldest();

  [[gnu::always_inline]] void apply(const Write& write, std::uint32_t hash) {
    if (is_to_queue(write)) {
      const HashedAddress element{write.map_key, hash};
      write.kind == Write::Kind::put_entry
          ? queues_.add(write.state, write.address.group, element)
          : queues_.remove(write.state, write.address.group, element);
      return;
    }
    Cell cell = table_.cell_to_write(write.state, write.address.group, {write.address.bytes, hash});
    // The reference bit of a list says whether it is being read.
    if (cell.exists() && table_.has_backing() && write.kind != Write::Kind::append) {
      cell.set_referenced();
    }
    switch (write.kind) {
      case Write::Kind::put:
        if (!overwrite_value(cell, write.value)) {
          put_value(cell, write.value);
        }
        break;
      case Write::Kind::append:
        append_value(cell, write.value);
        break;
      case Write::Kind::erase:
        erase_value(cell);
        break;
      case Write::Kind::put_entry:
        PagedMap(cell).set(write.map_key, write.value);
        break;
      case Write::Kind::erase_entry:
        PagedMap(cell).set(write.map_key, std::nullopt);
        break;
    }
  }

  RecordTable& table_;
  std::size_t oldest_ = 0;
  std::size_t next_ = 0;
  std::uint32_t last_read_ = 0;
  std::array<std::uint32_t, kCapacity> fingerprints_{};
  std::array<Deferred, kCapacity> ring_{};
  QueueWrites queues_{table_};
};

}  // namespace cairn::detail
