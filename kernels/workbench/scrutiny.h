#pragma once

#include <optional>
#include <string>

#include "kernels/workbench/referee.h"

namespace floorline {

// The referee's verdict on many calls, which vary the operands' values and addresses and what the output holds. So a
// kernel fails if it keeps anything from one call to the next or skips work, and the fault says which.
Verdict scrutinize(const Op& shapes, const Kernel& kernel, const Device& device, bool overlaps = false);

// For one that passed, and has since been timed or used: whether it is still right, on operands that it has not seen.
std::optional<std::string> find_fault_after_use(const Op& shapes, const Kernel& kernel, const Device& device,
                                                bool overlaps = false);

}  // namespace floorline
