#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A page is the payload of a record: map entries back to back, in the order of their keys. Each is
// its flags, two variable-length sizes, the key and the value. Pages never leave memory.

#include "formats/base/key_start.h"

namespace cairn::detail {

struct PageEntry {
  enum Flag : std::uint8_t {
    kErased = 1,  ///< A tombstone: the map has no entry with this key.
    kDirty = 2,   ///< Written in the page's generation.
    kFresh = 4,   ///< Dirty, and the key was absent before that generation.
  };

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }

  [[nodiscard]] std::size_t encoded_size() const {
    return 1 + size_bytes(key.size()) + size_bytes(value.size()) + key.size() + value.size();
  }

  void encode(char* out) const {
    *out++ = static_cast<char>(flags);
    for (std::size_t size : {key.size(), value.size()}) {
      for (; size >= 0x80; size >>= 7) {
        *out++ = static_cast<char>(size | 0x80);
      }
      *out++ = static_cast<char>(size);
    }
    copy_bytes(key, out);
    copy_bytes(value, out + key.size());
  }

  void append_to(std::string& page) const {
    page.resize(page.size() + encoded_size());
    encode(page.data() + page.size() - encoded_size());
  }

  static std::size_t size_bytes(std::size_t size) {
    return size < 0x80 ? 1 : 1 + size_bytes(size >> 7);
  }

  std::uint8_t flags = 0;
  std::string_view key = {};
  std::string_view value = {};
};

/// Steps through a page. Its bytes must not move meanwhile.
class PageReader {
 public:
  explicit PageReader(std::string_view page) : page_(page) { next(); }

  [[nodiscard]] bool valid() const { return offset_ < page_.size(); }
  const PageEntry* operator->() const { return &entry_; }
  const PageEntry& operator*() const { return entry_; }

  /// Where the entry starts; at the end, the page's size.
  [[nodiscard]] std::size_t offset() const { return offset_; }

  void next() {
    offset_ = end_;
    if (valid()) {
      entry_.flags = static_cast<std::uint8_t>(page_[end_++]);
      const std::size_t key_size = take_size();
      const std::size_t value_size = take_size();
      entry_.key = {page_.data() + end_, key_size};
      entry_.value = {page_.data() + end_ + key_size, value_size};
      end_ += key_size + value_size;
    }
  }

  /// Moves on to the first entry that is not below `key`, and says whether it has that key.
  [[gnu::always_inline]] bool seek(std::string_view key) {
    if (key.size() >= sizeof(std::uint64_t) && valid()) {
      skip_alike(key);
    }
    for (const KeyStart start(key); valid(); next()) {
      if (const KeyStart own(entry_.key); own != start) {
        if (start < own) {
          return false;
        }
      } else if (const int order = entry_.key.compare(key); order >= 0) {
        return order == 0;
      }
    }
    return false;
  }

 private:
  /// Most pages have entries of one size. This skips, without parsing them, the entries that have
  /// the sizes of the current entry and whose keys start below `key`.
  void skip_alike(std::string_view key) {
    constexpr std::size_t kHeadBytes = 3;
    const std::size_t stride = end_ - offset_;
    if (entry_.key.size() != key.size() ||
        stride != kHeadBytes + key.size() + entry_.value.size()) {
      return;
    }
    const auto word_at = [](const char* bytes) {
      return ByteReader({bytes, sizeof(std::uint64_t)}).read<std::uint64_t>();
    };
    const std::size_t second = std::min<std::size_t>(key.size() - sizeof(std::uint64_t), 8);
    const auto start_of = [&](const char* bytes) {
      return std::pair(word_at(bytes), word_at(bytes + second));
    };
    const auto wanted = start_of(key.data());
    const char* const first = page_.data() + offset_;
    const char* const end = page_.data() + page_.size();
    const char* entry = first;
    while (entry < end && std::memcmp(entry + 1, first + 1, 2) == 0 &&
           start_of(entry + kHeadBytes) < wanted) {
      entry += stride;
    }
    end_ = static_cast<std::size_t>(entry - page_.data());
    next();
  }

  std::size_t take_size() {
    if (const auto only = static_cast<std::uint8_t>(page_[end_]); only < 0x80) [[likely]] {
      ++end_;
      return only;
    }
    std::size_t size = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(page_[end_++]);
      size |= std::size_t{byte & 0x7FU} << shift;
      if (byte < 0x80) {
        return size;
      }
    }
  }

  std::string_view page_;
  std::size_t offset_ = 0;
  std::size_t end_ = 0;
  PageEntry entry_;
};

inline bool has_live_entry(std::string_view page) {
  PageReader entry(page);
  while (entry.valid() && entry->is(PageEntry::kErased)) {
    entry.next();
  }
  return entry.valid();
}

/// Clears the flags that belong to an earlier generation, in place, and returns the new size.
/// A page that holds its whole range does not need its erased entries either.
inline std::size_t clear_old_flags(char* page, std::size_t size, bool whole_range) {
  std::size_t kept = 0;
  for (PageReader entry({page, size}); entry.valid(); entry.next()) {
    if (!whole_range || !entry->is(PageEntry::kErased)) {
      std::char_traits<char>::move(page + kept, page + entry.offset(), entry->encoded_size());
      page[kept] = static_cast<char>(entry->flags & PageEntry::kErased);
      kept += entry->encoded_size();
    }
  }
  return kept;
}

}  // namespace cairn::detail
