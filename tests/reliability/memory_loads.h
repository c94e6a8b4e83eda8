#pragma once

#include <filesystem>
#include <string>

#include "cairn/memory_budget.h"

namespace cairn::test {

/// Runs a load that would take several times the budget if nothing held it back, and checks what it
/// reads. Each name stands for one way in which memory could escape the budget's own count.
void run_memory_load(const std::string& name, const std::filesystem::path& root,
                     const MemoryBudget& memory);

}  // namespace cairn::test
