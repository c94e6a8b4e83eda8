#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

// The sizes in which a SlabHeap allocates.

namespace cairn::detail {

struct SizeClass {
  std::uint32_t block_bytes = 0;
  std::uint32_t slab_bytes = 0;  ///< A slab is aligned to its size.
  std::uint32_t blocks_per_slab = 0;
};

inline constexpr std::size_t kSlabHeaderBytes = 64;
inline constexpr std::uint32_t kBlockAlignment = 16;

/// `step` is a power of two.
constexpr std::size_t align_up(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) & ~(step - 1);
}

/// Eight classes for each doubling up to 8 KiB, each enlarged so that its blocks fill a slab.
inline constexpr auto kSizeClasses = [] {
  std::array<SizeClass, 56> classes{};
  std::uint32_t wanted = 0;
  for (SizeClass& each : classes) {
    wanted += std::max(kBlockAlignment, std::bit_floor(wanted) / 8);
    each.slab_bytes = wanted <= 1024 ? 16U << 10 : 64U << 10;
    const auto room = static_cast<std::uint32_t>(each.slab_bytes - kSlabHeaderBytes);
    each.blocks_per_slab = room / wanted;
    each.block_bytes = room / each.blocks_per_slab / kBlockAlignment * kBlockAlignment;
  }
  return classes;
}();

inline constexpr std::size_t kLargestSmallBytes = kSizeClasses.back().block_bytes;

inline constexpr auto kClassNumbers = [] {
  std::array<std::uint8_t, (kLargestSmallBytes / kBlockAlignment) + 1> numbers{};
  std::uint8_t number = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    while (kSizeClasses.at(number).block_bytes < i * kBlockAlignment) {
      ++number;
    }
    numbers.at(i) = number;
  }
  return numbers;
}();

/// The smallest class that holds `bytes`, which must be at most kLargestSmallBytes.
constexpr std::size_t class_number_for(std::size_t bytes) {
  return kClassNumbers[(bytes + kBlockAlignment - 1) / kBlockAlignment];
}

/// The memory that a block of `bytes` takes.
constexpr std::size_t footprint_for(std::size_t bytes) {
  return bytes <= kLargestSmallBytes
             ? kSizeClasses[class_number_for(bytes)].block_bytes
             : align_up(bytes, std::max<std::size_t>(4096, std::bit_floor(bytes) / 32));
}

}  // namespace cairn::detail
