#pragma once

#include <optional>
#include <string>

#include "kernels/workbench/reference_check.h"

namespace floorline {

// Checks many calls against the reference, which vary the operands' values and addresses and what the output holds. So
// a kernel fails if it keeps anything from one call to the next or skips work, and the fault says which.
Verdict check_repeated_calls(const Op& shapes, const Kernel& kernel, const Device& device, KernelOptions options = {});

// For one that passed, and has since been timed or used: whether it is still right, on operands that it has not seen.
std::optional<std::string> find_fault_after_use(const Op& shapes, const Kernel& kernel, const Device& device,
                                                KernelOptions options = {});

}  // namespace floorline
