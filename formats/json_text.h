#pragma once

#include <string>
#include <string_view>

// JSON tokens in the exact shape of `cairn dump`. A JSON library would refuse text that is not
// UTF-8, which must be kept here.

namespace cairn::detail {

/// Escapes quotes, backslashes and control characters, and a byte B that is not UTF-8 as \udcBB.
void append_json_string(std::string_view text, std::string& out);

/// Spells numbers as Java does. Infinities and NaN become strings.
void append_json_number(float value, std::string& out);
void append_json_number(double value, std::string& out);

std::string to_hex(std::string_view bytes);

/// A name in quotes, on one line, for use in a message.
std::string quote(std::string_view name);

}  // namespace cairn::detail
