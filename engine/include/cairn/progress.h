#pragma once

#include <functional>
#include <string_view>

namespace cairn {

/// Hears how far long work has got, from 0 to 1 in each of its stages. It is called often, on the
/// thread that started the work. What it throws stops the work, which then leaves nothing behind.
using Progress = std::function<void(std::string_view stage, double fraction)>;

}  // namespace cairn
