#pragma once

#include <optional>
#include <string>

#include "kernels/registry/kernel.h"

namespace floorline {

// Runs `kernel` and the op's plainest variant on seeded operands of the op's shapes (it needs no data), and says
// what is wrong if the two disagree or `kernel` fails to launch.
std::optional<std::string> find_fault(const Op& op, const Kernel& kernel, const Device& device);

}  // namespace floorline
