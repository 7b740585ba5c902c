#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/operand.h"

namespace floorline {

// What the workbench must know of an unusual op, which returns it from check_hints(). Most ops need none of it.
struct CheckHints {
  // Each row of the output depends only on that row of the activations, and the reference is slow. So the check repeats
  // a few rows, and works out only those.
  bool repeats_rows = false;
  bool output_has_spare_rows = false;  // Up to a multiple of kRowMultiple.
  Operand may_clear_padding_of;        // An input.

  // The rest is for comparing a variant with the plainest one, before its first use on a GPU.

  bool only_copies = false;        // So that the two must agree exactly.
  bool rounds_update = false;      // Without it, so must what they write to an input.
  std::optional<DType> rounds_as;  // If not as the output's type does.
  int gemm_depth = 0;              // The terms of an fp32 sum that each variant takes in its own order,
  bool sums_over_rows = false;     // and whether they are the rows of the first two inputs.

  // An error is measured against this where the value itself is smaller. Without it, against 1.
  std::function<float(std::span<const float> expected)> typical_size;

  // If it writes only some rows of its output, or of the input that it updates. They read inputs in host memory.
  std::function<std::vector<int>()> written_rows;
  std::function<std::vector<int>()> updated_rows;
};

}  // namespace floorline
