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
/// several times as long as the rest of it. The writes go through these stages in batches, because
/// even a prefetch holds the processor up while it walks the page tables, and several walks overlap
/// only if their prefetches are adjacent.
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
    Deferred& deferred = at(next_++);
    deferred.fingerprint = fingerprint;
    ++waiting_[fingerprint % waiting_.size()];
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
    if (next_ % kBatch == 0) {
      advance();
    }
  }

  /// Applies the deferred writes if any of them may be to this address.
  void before_read(StateId state, KeyGroup group, std::uint32_t hash) {
    last_read_ = fingerprint_of(state, group, hash);
    catch_up_with(last_read_);
  }

  void apply_all();

 private:
  static constexpr std::size_t kBatch = 8;
  static constexpr std::size_t kCapacity = 4 * kBatch;
  static constexpr std::size_t kMostBytes = 172;

  struct Deferred {
    std::uint32_t state;
    KeyGroup group;
    std::uint32_t fingerprint;
    std::uint32_t hash;  // of the address, or of a queue's element
    Write::Kind kind;
    std::uint8_t address_size;
    std::uint8_t key_size;
    std::uint8_t value_size;
    std::array<char, kMostBytes> bytes;
  };

  /// Equal addresses have equal fingerprints. A collision only applies writes early.
  static std::uint32_t fingerprint_of(StateId state, KeyGroup group, std::uint32_t hash) {
    return hash + (static_cast<std::uint32_t>(state) * 131) + group;
  }

  static bool is_to_queue(const Write& write) {
    return QueueWrites::applies_to(write.address, write.map_key, write.value);
  }

  void catch_up_with(std::uint32_t fingerprint) {
    if (oldest_ != next_ && waiting_[fingerprint % waiting_.size()] > 0) {
      apply_all();
    }
  }

  Deferred& at(std::size_t number) { return ring_[number % kCapacity]; }

  /// Moves each batch on by a stage, after one has been filled: the newest fetches its buckets, the
  /// one before it fetches its records, and the oldest is applied.
  void advance();
  void prefetch_buckets(std::size_t from);
  void apply_up_to(std::size_t end);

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
  std::array<std::uint8_t, 2048> waiting_{};  // the number of deferred writes, by fingerprint
  std::array<Deferred, kCapacity> ring_{};
  QueueWrites queues_{table_};
};

}  // namespace cairn::detail
