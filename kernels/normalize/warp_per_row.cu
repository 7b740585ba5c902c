// y[r, :] = x[r, :] / max(‖x[r, :]‖, 1e-12)
// Mapping: a warp for a row. One pass sums the squares in fp32, and a second, from cache, writes.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/normalize/normalize.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void normalize_warp_per_row(Normalize op) {
  constexpr int kStep = kWarpSize * kPackSize<T>;
  const int64_t row = row_of_team();
  if (row >= op.y.rows) return;

  float squares = 0;
  for (int column = threadIdx.x * kPackSize<T>; column < op.x.width; column += kStep) {
    const Pack<T> x = load_pack<T>(op.x, row, column);
    for (int i = 0; i < kPackSize<T>; ++i) squares += column + i < op.x.width ? x[i] * x[i] : 0;
  }
  const float norm = fmaxf(sqrtf(sum_over<kWarpSize>(squares)), Normalize::kLeastNorm);
  for (int column = threadIdx.x * kPackSize<T>; column < op.x.width; column += kStep) {
    const Pack<T> x = load_pack<T>(op.x, row, column);
    float y[kPackSize<T>];
    for (int i = 0; i < kPackSize<T>; ++i) y[i] = x[i] / norm;
    store_pack(op.y.row<T>(row) + column, y);
  }
}

void launch_normalize(const Normalize& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch(normalize_warp_per_row<T>, team_per_row<kWarpSize>(op.y), context, op); });
}

}  // namespace

Variants<Normalize> Normalize::cuda_variants() {
  static constexpr Variant<Normalize> kTable[] = {{.name = "warp_per_row", .launch = launch_normalize}};
  return kTable;
}

}  // namespace floorline
