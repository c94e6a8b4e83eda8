#pragma once

#include "engine/table/records/index_slot.h"

namespace cairn::detail {

/// Points to eight slots of one size, called lanes, and the header before them.
///
/// The header has a tag for each lane, which is 0 if the lane is free and otherwise a byte of the
/// entry's hash. One comparison of words finds the lanes worth a look. The header also has a
/// reference bit for each lane, which eviction uses, and eight overflow bits. An entry that finds
/// its bucket full sets the overflow bit of its hash and goes on to the next bucket, so a search
/// ends at the first bucket without that bit.
class Bucket {
 public:
  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kHeaderBytes = kLanes + 2;

  /// A set of lanes, as the top bits of the bytes of a word.
  class Lanes {
   public:
    explicit Lanes(std::uint64_t bits) : bits_(bits & kTopBits) {}
    explicit operator bool() const { return bits_ != 0; }
    [[nodiscard]] std::size_t first() const {
      return static_cast<std::size_t>(__builtin_ctzll(bits_)) / 8;
    }
    void drop_first() { bits_ &= bits_ - 1; }

   private:
    std::uint64_t bits_;
  };

  explicit Bucket(char* bytes) : bytes_(bytes) {}

  void clear() const { std::memset(bytes_, 0, kHeaderBytes); }

  [[nodiscard]] Lanes with_tag_of(std::uint32_t hash) const {
    return Lanes(~nonzero_bytes(tags() ^ (tag_of(hash) * kLowBits)));
  }
  [[nodiscard]] Lanes used() const { return Lanes(nonzero_bytes(tags())); }
  [[nodiscard]] Lanes unused() const { return Lanes(~nonzero_bytes(tags())); }

  /// The entries fall into classes by their hashes, and keep their class through a rebuild.
  static constexpr std::size_t kClasses = 4;
  [[nodiscard]] Lanes in_class(std::size_t number) const {
    const std::uint64_t classes = tags() & ((kClasses - 1) * kLowBits);
    return Lanes(nonzero_bytes(tags()) & ~nonzero_bytes(classes ^ (number * kLowBits)));
  }

  void occupy(std::size_t lane, std::uint32_t hash) const {
    // The whole word is stored, since the next load of it could not be served from a stored byte.
    const std::uint64_t word = tags() | (tag_of(hash) << (8 * lane));
    std::memcpy(bytes_, &word, sizeof word);
  }
  void vacate(std::size_t lane) const {
    bytes_[lane] = 0;
    take_referenced(lane);
  }

  [[nodiscard]] bool has_overflowed() const { return byte(kOverflow) != 0; }
  [[nodiscard]] bool has_overflowed(std::uint32_t hash) const {
    return (byte(kOverflow) >> overflow_bit_of(hash) & 1U) != 0;
  }
  void note_overflow(std::uint32_t hash) const {
    set_byte(kOverflow, byte(kOverflow) | (1U << overflow_bit_of(hash)));
  }

  [[nodiscard]] bool is_referenced(std::size_t lane) const {
    return (byte(kReferenced) >> lane & 1U) != 0;
  }
  void set_referenced(std::size_t lane) const {
    if (!is_referenced(lane)) {  // a read should not dirty the cache line
      set_byte(kReferenced, byte(kReferenced) | (1U << lane));
    }
  }

  /// Clears the reference bit, and says whether it was set.
  bool take_referenced(std::size_t lane) const {  // NOLINT(modernize-use-nodiscard)
    const bool referenced = is_referenced(lane);
    set_byte(kReferenced, byte(kReferenced) & ~(1U << lane));
    return referenced;
  }

  [[nodiscard]] char* data() const { return bytes_; }

 private:
  static_assert(std::endian::native == std::endian::little, "the first lane is the lowest byte");

  static constexpr std::size_t kOverflow = kLanes;
  static constexpr std::size_t kReferenced = kLanes + 1;
  static constexpr std::uint64_t kLowBits = 0x0101'0101'0101'0101U;
  static constexpr std::uint64_t kTopBits = kLowBits << 7;

  // The low bits of a hash choose the shard, and the high bits choose the bucket.
  static std::uint64_t tag_of(std::uint32_t hash) { return std::max(hash >> 12 & 0xFFU, 1U); }
  static std::uint32_t overflow_bit_of(std::uint32_t hash) { return hash >> 12 & 7U; }

  static std::uint64_t nonzero_bytes(std::uint64_t word) {
    return ((word & ~kTopBits) + ~kTopBits) | word;
  }

  [[nodiscard]] std::uint64_t tags() const {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes_, sizeof word);
    return word;
  }
  [[nodiscard]] unsigned byte(std::size_t at) const {
    return static_cast<std::uint8_t>(bytes_[at]);
  }
  void set_byte(std::size_t at, unsigned bits) const { bytes_[at] = static_cast<char>(bits); }

  char* bytes_;
};

/// Where a slot is in its shard. An entry stays in its place until the shard is rebuilt.
struct Position {
  std::uint32_t bucket = 0;
  std::uint32_t lane = 0;
};

/// Describes one small hash table, whose buckets lie in one block of memory. Index allocates that
/// block, and rebuilds the shard when it needs more, fewer or wider slots.
struct Shard {
  struct Found {
    IndexSlot slot;  ///< Null if nothing was found.
    Position position;
  };

  [[nodiscard]] Bucket bucket(std::uint32_t number) const {
    return Bucket(buckets + (std::size_t{number} * bucket_bytes));
  }
  [[nodiscard]] IndexSlot slot_in(Bucket own, std::size_t lane) const {
    return IndexSlot(own.data() + Bucket::kHeaderBytes + (lane * slot_bytes));
  }
  [[nodiscard]] IndexSlot slot(Position at) const { return slot_in(bucket(at.bucket), at.lane); }

  /// The size of the largest entry that fits a slot.
  [[nodiscard]] std::size_t slot_capacity() const { return slot_bytes - IndexSlot::kHeaderBytes; }

  /// Asks for a whole bucket at once, so that the slot arrives together with the tags.
  [[gnu::always_inline]] void prefetch_bucket(std::uint32_t number) const {
    const char* const start = bucket(number).data();
    for (std::size_t offset = 0; offset < bucket_bytes; offset += 64) {
      prefetch_line(start + offset);
    }
    prefetch_line(start + bucket_bytes - 1);
  }

  /// The bucket at which the search for a hash starts.
  [[nodiscard]] std::uint32_t home_of(std::uint32_t hash) const {
    return static_cast<std::uint32_t>(std::uint64_t{hash} * bucket_count >> 32);
  }

  /// The first slot that may have this hash and that `accept` takes.
  template <typename Accept>
  [[nodiscard, gnu::always_inline]] Found find_if(std::uint32_t hash, const Accept& accept) const {
    std::uint32_t number = home_of(hash);
    prefetch_bucket(number);
    for (std::uint32_t left = bucket_count; left > 0; --left) {
      const Bucket own = bucket(number);
      for (Bucket::Lanes lanes = own.with_tag_of(hash); lanes; lanes.drop_first()) {
        if (const IndexSlot candidate = slot_in(own, lanes.first()); accept(candidate)) [[likely]] {
          return {candidate, {number, static_cast<std::uint32_t>(lanes.first())}};
        }
      }
      if (!own.has_overflowed(hash)) {
        break;
      }
      number = after(number);
    }
    return {};
  }

  /// Takes a free slot, which the caller must fill. `room` must not be 0.
  Found add(std::uint32_t hash) {
    std::uint32_t number = home_of(hash);
    for (; !bucket(number).unused(); number = after(number)) {
      bucket(number).note_overflow(hash);
    }
    const Position at{number, static_cast<std::uint32_t>(bucket(number).unused().first())};
    bucket(number).occupy(at.lane, hash);
    ++count;
    --room;
    return {slot(at), at};
  }

  void remove(Position at) {
    bucket(at.bucket).vacate(at.lane);
    --count;
    // Only a rebuild clears overflow bits. Keeping the room back makes sure that one comes.
    room += bucket(at.bucket).has_overflowed() ? 0 : 1;
  }

  /// Calls `visit(slot, position)` for every entry. It may remove the entry that it is given.
  void for_each(const auto& visit) const {
    for (std::uint32_t number = 0; number < bucket_count; ++number) {
      for_each_in(number, visit);
    }
  }
  void for_each_in(std::uint32_t number, const auto& visit) const {
    for_each_of(number, bucket(number).used(), visit);
  }
  void for_each_of(std::uint32_t number, Bucket::Lanes lanes, const auto& visit) const {
    for (const Bucket own = bucket(number); lanes; lanes.drop_first()) {
      visit(slot_in(own, lanes.first()),
            Position{number, static_cast<std::uint32_t>(lanes.first())});
    }
  }

  /// As `for_each`, but the headers of the records are fetched ahead of the visits.
  void for_each_with_records(const auto& visit) const {
    for (std::uint32_t number = 0; number < bucket_count; ++number) {
      for_each_in(after(after(number)), prefetch_header);
      for_each_in(number, visit);
    }
  }
  static void prefetch_header(IndexSlot slot, Position /*at*/) {
    if (!slot.is_inline()) {
      prefetch_line(slot.record());
    }
  }

  [[nodiscard]] std::uint32_t after(std::uint32_t number) const {
    return number + 1 < bucket_count ? number + 1 : 0;
  }

  char* buckets = nullptr;
  std::uint32_t bucket_count = 0;
  std::uint16_t bucket_bytes = 0;
  std::uint16_t slot_bytes = 0;
  std::uint32_t count = 0;
  std::uint32_t room = 0;  ///< How many entries may be added before the shard must be rebuilt.

  /// A snapshot of this generation or a later one shares the buckets.
  GenerationNumber made_in = 0;
};

}  // namespace cairn::detail
