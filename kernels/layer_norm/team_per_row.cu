// y[r, :] = normalize(x[r, :] + residual[r, :]) * gamma + beta
// Mapping: a warp keeps a row in registers, or a block passes over it three times. normalize.cuh has both.

#include "kernels/layer_norm/layer_norm.h"
#include "kernels/layer_norm/normalize.cuh"

namespace floorline {
namespace {

using namespace cuda;

template <typename T, int kWidth>
__global__ void layer_norm_warp_per_row(LayerNorm op, Overlap overlap) {
  const int64_t row = row_of_team();
  normalize_in_warp<T, kWidth>(op, row, overlap,
                               [&] { return WarpSum<T, kWidth>({RowOf{op.x, row}, RowOf{op.residual, row}}); });
}

void launch_warp_per_row(const LayerNorm& op, const LaunchContext& context) {
  LaunchShape shape = team_per_row<kWarpSize>(op.y);
  shape.precedes_gemm = true;
  with_warp_row(op.y, [&]<typename T, int kWidth>() {
    launch_dependent(layer_norm_warp_per_row<T, kWidth>, shape, context, op);
  });
}

template <typename T>
__global__ void layer_norm_block_per_row(LayerNorm op) {
  const int64_t row = row_of_team();
  normalize_in_block<T>(op, row, {RowOf{op.x, row}, RowOf{op.residual, row}});
}

void launch_block_per_row(const LayerNorm& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch(layer_norm_block_per_row<T>, team_per_row<kRowBlockSize>(op.y), context, op); });
}

}  // namespace

Variants<LayerNorm> LayerNorm::cuda_variants() {
  static constexpr Variant<LayerNorm> kTable[] = {
      {.name = "warp_per_row", .supports = fits_warp_row<LayerNorm>, .launch = launch_warp_per_row},
      {.name = "block_per_row", .launch = launch_block_per_row},
  };
  return kTable;
}

}  // namespace floorline
