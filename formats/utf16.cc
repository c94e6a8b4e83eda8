#include "formats/utf16.h"

#include <array>
#include <bit>

namespace cairn::detail {

char32_t take_code_point(std::string_view& text) {
  static constexpr std::array<char32_t, 5> kSmallestOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length >= 2 && length <= 4 && length <= text.size()) {
    char32_t point = lead & (0x7FU >> length);
    std::size_t taken = 1;
    for (; taken < length && (text[taken] & 0xC0) == 0x80; ++taken) {
      point = (point << 6) | static_cast<char32_t>(text[taken] & 0x3F);
    }
    if (taken == length && point >= kSmallestOfLength[length] && point <= 0x10FFFF &&
        !is_surrogate(point)) {
      text.remove_prefix(length);
      return point;
    }
  }
  text.remove_prefix(1);
  return length == 0 ? lead : kEscapedByteBase + lead;
}

void append_utf8(char32_t point, std::string& out) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  int following = 1 + static_cast<int>(point >= 0x800) + static_cast<int>(point >= 0x10000);
  out += static_cast<char>((0xFF80U >> following) | (point >> (6 * following)));
  while (following-- > 0) {
    out += static_cast<char>(0x80 | ((point >> (6 * following)) & 0x3F));
  }
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  units.reserve(text.size());
  while (!text.empty()) {
    const char32_t point = take_code_point(text);
    if (point < 0x10000) {
      units += static_cast<char16_t>(point);
    } else {
      units += static_cast<char16_t>(0xD800 + ((point - 0x10000) >> 10));
      units += static_cast<char16_t>(0xDC00 + (point & 0x3FF));
    }
  }
  return units;
}

std::string from_utf16(std::u16string_view units) {
  std::string text;
  text.reserve(units.size());
  for (std::size_t i = 0; i < units.size(); ++i) {
    const char32_t unit = units[i];
    if ((unit & 0xFC00) == 0xD800 && i + 1 < units.size() && (units[i + 1] & 0xFC00) == 0xDC00) {
      append_utf8(0x10000 + ((unit & 0x3FF) << 10) + (units[++i] & 0x3FFU), text);
    } else if (unit >= kEscapedByteBase + 0x80 && unit <= kEscapedByteBase + 0xFF) {
      text += static_cast<char>(unit - kEscapedByteBase);
    } else {
      append_utf8(unit, text);
    }
  }
  return text;
}

}  // namespace cairn::detail
