#include "engine/rows/csv.h"

#include <fmt/ranges.h>

#include <array>

#include "formats/json_lines.h"
#include "formats/json_value.h"

namespace cairn::detail {
namespace {

constexpr std::array<std::string_view, 13> kCsvColumns = {
    "uid",       "state", "kind",    "key_group",     "key",         "namespace", "map_key",
    "timestamp", "value", "key_hex", "namespace_hex", "map_key_hex", "value_hex"};

void append_cell(const JsonValue& value, std::string& out) {
  const bool is_text = value.kind == JsonValue::Kind::string;
  std::string text = is_text ? value.string() : value.canonical();
  // An apostrophe gets one too, so that taking the first one off always gives the text back.
  if (is_text && text.find_first_of("=+-@\t\r'") == 0) {
    text = fmt::format("'{}", text);
  }
  if (!text.empty() && text.find_first_of(",;\t\"\r\n") == std::string::npos) {
    out += text;
    return;
  }
  out += '"';
  for (const char letter : text) {
    out.append(letter == '"' ? 2 : 1, letter);
  }
  out += '"';
}

}  // namespace

std::string csv_header() { return fmt::format("{}\n", fmt::join(kCsvColumns, ",")); }

std::string rows_to_csv(std::string_view rows) {
  std::string csv;
  while (!rows.empty()) {
    const JsonValue row = parse_json(take_line(rows));
    for (const std::string_view column : kCsvColumns) {
      if (const JsonValue* value = row.find(column); value != nullptr && !value->is_null()) {
        append_cell(*value, csv);
      }
      csv += column == kCsvColumns.back() ? '\n' : ',';
    }
  }
  return csv;
}

}  // namespace cairn::detail
