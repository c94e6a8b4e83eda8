#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cairn::test {

/// Gives any bytes to parsers of formats/. It may fail with an Error; all else is a finding.
using FuzzTarget = void (*)(std::string_view input);

const std::map<std::string, FuzzTarget>& fuzz_targets();

/// Runs it, and says whether the input was accepted.
bool accepts(FuzzTarget target, std::string_view input);

/// The input of a target that takes two things.
std::string join_parts(std::string_view first, std::string_view rest);

}  // namespace cairn::test
