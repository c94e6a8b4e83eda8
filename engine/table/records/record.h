#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/table/address.h"
#include "engine/table/memory/size_classes.h"
#include "formats/base/key_start.h"
#include "formats/base/prefetch.h"

namespace cairn::detail {

/// What a record's payload holds. A record has four bits for this.
enum class Shape : std::uint8_t {
  absent,        ///< Nothing: a tombstone, or the cached knowledge that there is no value.
  value,         ///< A whole value or list.
  extended,      ///< A whole list of which only the end has to be flushed, then an Extension.
  appended,      ///< The end of a list whose start is not in memory, then an Append.
  slice,         ///< A ListSlice, which stands for a long list.
  page,          ///< Every entry of a map in some range.
  partial_page,  ///< Some entries of a map in some range.
  directory,     ///< A pointer to the PageDirectory of a map that has several pages.
  index,         ///< A part of an index: the buckets of a shard, or the row of shards.
};

/// The elements of a long list, which follow this header. The list's records of several generations
/// share one buffer. Only the newest of them adds to it, and only beyond what the others can see.
struct ListBuffer {
  char* data() { return reinterpret_cast<char*>(this + 1); }
  [[nodiscard]] std::size_t footprint() const { return sizeof(ListBuffer) + capacity; }

  std::uint32_t references;
  std::uint32_t capacity;
};

/// A list that is the start of a buffer.
struct ListSlice {
  ListBuffer* buffer;
  std::uint32_t size;

  /// Where the elements of the record's generation start, or 0 if it has replaced the list.
  std::uint32_t new_from;
};

/// A value or a list that is too large for a slot of the index, or a page of a map. It is one
/// allocation: this header, the address's bytes, and the payload. RecordMemory makes and frees
/// records, and Generations says when one may be changed.
struct Record {
  static constexpr std::size_t kHeaderBytes = 20;
  static constexpr int kGenerationBits = 42;

  /// The allocation for an address and a payload of `bytes` together. Sizes come in steps, so that
  /// a growing payload rarely moves and no capacity needs storing.
  static constexpr std::size_t footprint_of(std::size_t bytes, bool grows) {
    const std::size_t needed = kHeaderBytes + bytes;
    return footprint_for(
        grows ? align_up(needed, std::max<std::size_t>(64, std::bit_floor(needed) / 8)) : needed);
  }

  [[nodiscard]] std::size_t footprint() const {
    return footprint_of(std::size_t{address_size} + size, grows);
  }

  /// The buffer that the record shares, or null.
  [[nodiscard]] ListBuffer* list_buffer() const {
    return shape() == Shape::slice ? trailer<ListSlice>().buffer : nullptr;
  }

  [[nodiscard]] Shape shape() const { return static_cast<Shape>(shape_bits); }
  [[nodiscard]] bool is_page() const {
    return shape() == Shape::page || shape() == Shape::partial_page;
  }
  void set_shape(Shape shape) { shape_bits = static_cast<std::uint8_t>(shape) & 15U; }
  void set_generation(GenerationNumber number) {
    generation = number & ((GenerationNumber{1} << kGenerationBits) - 1);
  }

  [[nodiscard]] std::string_view address() const {
    return {reinterpret_cast<const char*>(this) + kHeaderBytes, address_size};
  }
  [[nodiscard]] std::string_view payload() const { return {address().data() + address_size, size}; }
  char* address_data() { return reinterpret_cast<char*>(this) + kHeaderBytes; }
  char* data() { return address_data() + address_size; }

  /// The last bytes of the payload.
  template <typename Trailer>
  [[nodiscard]] Trailer trailer() const {
    Trailer value;
    std::memcpy(&value, payload().data() + size - sizeof value, sizeof value);
    return value;
  }
  template <typename Trailer>
  void set_trailer(const Trailer& value) {
    std::memcpy(data() + size - sizeof value, &value, sizeof value);
  }

  /// The generation that last wrote the record, or 0 if it was only read from the backing.
  std::uint64_t generation : kGenerationBits;
  std::uint64_t group : 15;
  std::uint64_t shape_bits : 4;

  /// The record has grown before, so it gets its memory in larger steps.
  std::uint64_t grows : 1;

  /// Neither an older generation nor the backing has anything at the record's address. Erasing it
  /// while it is dirty therefore needs no tombstone.
  std::uint64_t fresh : 1;

  /// Generations::note_emptied has been called for the record in its generation.
  std::uint64_t noted : 1;

  std::uint32_t dirty_position;  ///< The record's index in the dirty list, while it is dirty.
  std::uint32_t address_size;
  std::uint32_t size;  ///< The length of the payload.
};

static_assert(offsetof(Record, size) + sizeof(Record::size) == Record::kHeaderBytes);

}  // namespace cairn::detail
