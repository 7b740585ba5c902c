#pragma once

// Split-K. A product's depth is cut into slices, so that more blocks share the work and each reads less of x. They
// leave fp32 sums in the workspace, which a second kernel adds in the order of the slices, so results repeat exactly.

#include <algorithm>

#include "kernels/linear/linear.h"

namespace floorline::cuda {

// How a candidate cuts the depth. Only the last slice may be shallower.
struct Slices {
  int count = 1;
  int depth = 0;

  // At most `wanted` of them, each a whole number of a kernel's steps.
  static Slices of(const Linear& op, int wanted, int step_depth) {
    const int depth = round_up(ceil_div(op.x.width, wanted), step_depth);
    return {ceil_div(op.x.width, depth), depth};
  }
};

// [slice][row][column], with rows as wide as y's. Their padding is not written.
struct PartialSums {
  float* data = nullptr;
  int slices = 0;

  constexpr float* row(const Operand& y, int slice, int index) const {
    return data + (int64_t{slice} * y.rows + index) * y.stride;
  }
};

// The first kernel of a variant that splits.
struct SplitProduct {
  Support (*supports)(const Linear&, const DeviceInfo&);
  int candidates;
  Slices (*slices)(const Linear&, const DeviceInfo&, int candidate);
  void (*launch_slices)(const Linear&, Slices, PartialSums, const LaunchContext&);

  size_t workspace_bytes(const Linear& op, const DeviceInfo& device) const {
    int most = 0;
    for (int candidate = 0; candidate < candidates; ++candidate)
      most = std::max(most, slices(op, device, candidate).count);
    return sizeof(float) * most * op.y.rows * op.y.stride;
  }

  PartialSums launch(const Linear& op, const LaunchContext& context) const {
    const Slices cut = slices(op, context.device, context.candidate);
    const PartialSums sums{reinterpret_cast<float*>(context.workspace), cut.count};
    launch_slices(op, cut, sums, context);
    return sums;
  }
};

extern const SplitProduct kSkinny;
extern const SplitProduct kSplitK;
extern const SplitProduct kWgmmaSplitK;

// The second kernel. It adds the bias and the residual too, and applies the function.
void add_partial_sums(const Linear& op, PartialSums sums, const LaunchContext& context);

}  // namespace floorline::cuda
