#pragma once

#include <string>
#include <string_view>

namespace cairn::detail {

/// The names of the columns, with a line break.
std::string csv_header();

/// Turns rows of JSON Lines into CSV. A string is its text, null is an empty cell, and anything
/// else is its JSON. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string rows_to_csv(std::string_view rows);

}  // namespace cairn::detail
