// y = softmax(x · weightᵀ + bias), or its logarithm, for a few classes
// Mapping:  a warp has a row. Its lanes lie along the depth, and then each gets the logit of one class, which so never
//           leaves the registers.
// Layout:   it reads the zero rows that pad the weight.
// Numerics: fp32 throughout.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/linear_softmax/linear_softmax.h"
#include "kernels/softmax/running_softmax.cuh"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void __launch_bounds__(4 * kWarpSize, 1)
    linear_softmax_warp_per_row(Linear linear, Softmax op, Overlap overlap) {
  const int column = threadIdx.x;
  const T bias = column < linear.bias.width ? linear.bias.row<T>(0)[column] : T{};
  wait_for_earlier_kernel(overlap);
  const int64_t row = row_of_team();
  if (row >= op.y.rows) return;

  float sums[kWarpSize] = {};
  for (int k = threadIdx.x * kPackSize<T>; k < linear.x.width; k += kWarpSize * kPackSize<T>) {
    const Pack<T> x = load_pack(linear.x.row<T>(row) + k);
#pragma unroll
    for (int first = 0; first < kWarpSize; first += kRowMultiple) {
      if (first >= op.y.width) break;
      Pack<T> weights[kRowMultiple];
#pragma unroll
      for (int i = 0; i < kRowMultiple; ++i) weights[i] = load_pack(linear.weight.row<T>(first + i) + k);
#pragma unroll
      for (int i = 0; i < kRowMultiple; ++i) sums[first + i] = dot(x, weights[i], sums[first + i]);
    }
  }
  const float sum = sum_each_over_warp(sums) + static_cast<float>(bias);
  const float logit = column < op.y.width ? sum : kHidden;

  RunningSoftmax softmax;
  softmax.raise_to(max_over<kWarpSize>(logit));
  const float weight = softmax.weight(logit);
  const float total = sum_over<kWarpSize>(weight);
  store_element<float>(op.y, row, column, op.log ? logit - softmax.largest - logf(total) : weight / total);
}

Support supports_warp_per_row(const LinearSoftmax& op, const DeviceInfo&) {
  if (op.softmax.y.width > kWarpSize) return needs("at most 32 classes");
  if (op.linear.x.width > 256) return needs("a depth of at most 256");  // Every warp reads all the weights.
  return op.linear.x.width % kPackSize<__half> == 0 ? supported() : needs("a depth that is a multiple of 8");
}

void launch_warp_per_row(const LinearSoftmax& op, const LaunchContext& context) {
  with_type(op.linear.x.dtype, [&]<typename T>() {
    launch_dependent(linear_softmax_warp_per_row<T>, team_per_row<kWarpSize>(op.softmax.y), context, op.linear,
                     op.softmax);
  });
}

void launch_in_turn(const LinearSoftmax& op, const LaunchContext& context) {
  auto [linear, softmax] = op;
  linear.y.data = softmax.x.data = context.workspace;
  launch_plainest_on_gpu(linear, context);
  launch_plainest_on_gpu(softmax, context);
}

size_t logits_bytes(const LinearSoftmax& op, const DeviceInfo&) { return op.linear.y.aligned_bytes(); }

}  // namespace

Variants<LinearSoftmax> LinearSoftmax::cuda_variants() {
  static constexpr Variant<LinearSoftmax> kTable[] = {
      {.name = "warp_per_row", .supports = supports_warp_per_row, .launch = launch_warp_per_row},
      {.name = "in_turn", .workspace_bytes = logits_bytes, .launch = launch_in_turn},
  };
  return kTable;
}

}  // namespace floorline
