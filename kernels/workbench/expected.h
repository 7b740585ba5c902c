#pragma once

#include <vector>

#include "kernels/contract/error_bound.h"
#include "kernels/registry/op.h"

namespace floorline {

// Both take an op whose inputs are in host memory.
std::vector<Expected> expected_outputs(const Op& op);  // From the float64 reference, in the order of outputs(op).
Expected expected_update(const Op& op);                // Of its updated_input(), to the last bit.

}  // namespace floorline
