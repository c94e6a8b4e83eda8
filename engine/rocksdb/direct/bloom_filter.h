#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/base/prefetch.h"

namespace cairn::detail {

/// A set of 64-bit hashes that errs only by claiming one that it was not given, for about one in a
/// hundred. All the bits of a hash are in one cache line, which is known as a blocked Bloom filter.
class BloomFilter {
 public:
  explicit BloomFilter(std::size_t most_hashes) : lines_(line_count_for(most_hashes)) {}

  static std::size_t memory_bytes_for(std::size_t hashes) {
    return line_count_for(hashes) * sizeof(Line);
  }
  [[nodiscard]] std::size_t memory_bytes() const { return lines_.size() * sizeof(Line); }

  void add(std::uint64_t hash) {
    Line& line = lines_[line_of(hash)];
    for_each_bit(hash, [&](std::size_t word, std::uint64_t bit) { line.words[word] |= bit; });
    ++added_;
  }

  void prefetch(std::uint64_t hash) const { prefetch_line(&lines_[line_of(hash)]); }

  [[nodiscard]] bool may_contain(std::uint64_t hash) const {
    const Line& line = lines_[line_of(hash)];
    std::uint64_t missing = 0;
    for_each_bit(hash,
                 [&](std::size_t word, std::uint64_t bit) { missing |= bit & ~line.words[word]; });
    return missing == 0;
  }

  /// Gives back the memory for hashes that were never added. With half as many lines, a hash's line
  /// has half the number, so neighbouring lines can be merged.
  void shrink_to_fit() {
    while (lines_.size() % 2 == 0 && lines_.size() / 2 * kHashesPerLine >= added_) {
      std::vector<Line> halved(lines_.size() / 2);
      for (std::size_t line = 0; line < lines_.size(); ++line) {
        for (std::size_t word = 0; word < kWordsPerLine; ++word) {
          halved[line / 2].words[word] |= lines_[line].words[word];
        }
      }
      lines_ = std::move(halved);
    }
  }

 private:
  static constexpr std::size_t kWordsPerLine = 8;

  /// That is ten bits for each hash.
  static constexpr std::size_t kHashesPerLine = 51;

  struct alignas(64) Line {
    std::array<std::uint64_t, kWordsPerLine> words{};
  };

  /// The number is rounded up by at most a sixteenth, to one that can be halved often.
  static std::size_t line_count_for(std::size_t hashes) {
    const std::size_t lines = (hashes / kHashesPerLine) + 1;
    const std::size_t step = std::max<std::size_t>(std::bit_floor(lines) / 16, 1);
    return (lines + step - 1) / step * step;
  }

  [[nodiscard]] std::size_t line_of(std::uint64_t hash) const {
    return ((hash >> 32) * lines_.size()) >> 32;
  }

  /// A hash has one bit in each word of its line.
  static void for_each_bit(std::uint64_t hash, const auto& visit) {
    std::uint64_t bits = (hash * 0x9E3779B97F4A7C15U) >> 16;
    for (std::size_t word = 0; word < kWordsPerLine; ++word, bits >>= 6) {
      visit(word, std::uint64_t{1} << (bits % 64));
    }
  }

  std::vector<Line> lines_;
  std::size_t added_ = 0;
};

}  // namespace cairn::detail
