#include "formats/json_text.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>

#include "formats/utf16.h"

namespace cairn::detail {
namespace {

template <std::floating_point T>
void append_float(T value, std::string& out) {
  if (std::isnan(value)) {
    out += R"("NaN")";
    return;
  }
  if (std::isinf(value)) {
    out += value > 0 ? R"("Infinity")" : R"("-Infinity")";
    return;
  }
  const bool plain = value == 0 || (std::abs(value) >= T(1e-3) && std::abs(value) < T(1e7));
  std::array<char, 64> buffer{};
  const char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string_view text(buffer.data(), end);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) {
    out += ".0";
  }
  if (!plain) {
    out += 'E';
    out += std::to_string(std::stoi(std::string(text.substr(digits.size() + 1))));
  }
}

}  // namespace

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  while (!text.empty()) {
    const char32_t point = take_code_point(text);
    if (point < 0x20 || is_surrogate(point)) {
      out += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(point));
      continue;
    }
    if (point == '"' || point == '\\') {
      out += '\\';
    }
    append_utf8(point, out);
  }
  out += '"';
}

void append_json_number(float value, std::string& out) { append_float(value, out); }
void append_json_number(double value, std::string& out) { append_float(value, out); }

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    hex += kDigits[static_cast<unsigned char>(byte) / 16U];
    hex += kDigits[static_cast<unsigned char>(byte) % 16U];
  }
  return hex;
}

std::string quote(std::string_view name) {
  std::string text;
  append_json_string(name, text);
  return text;
}

}  // namespace cairn::detail
