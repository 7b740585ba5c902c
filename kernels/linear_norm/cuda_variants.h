#pragma once

#include "kernels/linear/partial_sums.h"
#include "kernels/linear_norm/linear_norm.h"

namespace floorline::cuda {

Support supports_normalizing_partial_sums(const LinearNorm& op);
void add_and_normalize_partial_sums(const LinearNorm& op, PartialSums sums, const LaunchContext& context);

}  // namespace floorline::cuda
