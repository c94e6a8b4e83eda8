#include "formats/json_text.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "formats/utf16.h"

namespace cairn::detail {
namespace {

template <std::floating_point T>
void write_float(T value, JsonText& out) {
  if (std::isnan(value)) {
    out.raw(R"("NaN")");
    return;
  }
  if (std::isinf(value)) {
    out.raw(value > 0 ? R"("Infinity")" : R"("-Infinity")");
    return;
  }
  const bool plain = value == 0 || (std::abs(value) >= T(1e-3) && std::abs(value) < T(1e7));
  std::array<char, 64> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string_view text(buffer.data(), end);
  const std::string_view digits = text.substr(0, text.find('e'));
  out.raw(digits);
  if (digits.find('.') == std::string_view::npos) {
    out.raw(".0");
  }
  if (!plain) {
    out.raw("E");
    out.number(std::stoi(std::string(text.substr(digits.size() + 1))));
  }
}

/// Whether a string is ASCII that needs no escapes. It looks at eight bytes at a time.
bool is_plain(std::string_view text) {
  constexpr std::uint64_t kOnes = 0x0101'0101'0101'0101;
  const auto marks = [](std::uint64_t word) {
    return word | (word - (kOnes * 0x20)) | ((word ^ (kOnes * '"')) - kOnes) |
           ((word ^ (kOnes * '\\')) - kOnes);
  };
  std::uint64_t seen = 0;
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    seen |= marks(word);
  }
  word = kOnes * 'a';
  for (const char byte : text) {
    word = (word << 8) | static_cast<unsigned char>(byte);
  }
  return ((seen | marks(word)) & (kOnes * 0x80)) == 0;
}

void write_hex(std::string_view bytes, char* out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    *out++ = kDigits[static_cast<unsigned char>(byte) / 16U];
    *out++ = kDigits[static_cast<unsigned char>(byte) % 16U];
  }
}

}  // namespace

void JsonText::number(float value) { write_float(value, *this); }
void JsonText::number(double value) { write_float(value, *this); }

void JsonText::string(std::string_view text) {
  raw("\"");
  if (is_plain(text)) {
    raw(text);
  } else {
    while (!text.empty()) {
      code_point(take_code_point(text));
    }
  }
  raw("\"");
}

void JsonText::string(std::u16string_view units) {
  raw("\"");
  while (!units.empty()) {
    code_point(take_code_point(units));
  }
  raw("\"");
}

void JsonText::code_point(char32_t point) {
  if (point < 0x20 || is_surrogate(point)) {
    raw(fmt::format("\\u{:04x}", static_cast<std::uint32_t>(point)));
  } else if (point < 0x80) {
    raw(point == '"' || point == '\\' ? "\\" : "");
    buffer_.write(static_cast<char>(point));
  } else {
    std::string bytes;
    append_utf8(point, bytes);
    raw(bytes);
  }
}

void JsonText::hex(std::string_view bytes) {
  raw("\"");
  write_hex(bytes, buffer_.extend(2 * bytes.size()));
  raw("\"");
}

std::string to_hex(std::string_view bytes) {
  std::string digits(2 * bytes.size(), '\0');
  write_hex(bytes, digits.data());
  return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    std::uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2) {
      return std::nullopt;
    }
    bytes += static_cast<char>(byte);
  }
  return digits.empty() ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string quote(std::string_view name) {
  JsonText text;
  text.string(name);
  return text.take(0);
}

}  // namespace cairn::detail
