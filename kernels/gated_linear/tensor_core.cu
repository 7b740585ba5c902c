// y = function(x · gateᵀ + its bias) * (x · upᵀ + its bias), on tensor cores
// Mapping:  linear/tensor_core.cu's largest tile, which holds both factors of 128 x 64 results.
// Layout:   fp16 or bf16.
// Numerics: sums and the epilogue are fp32, and the result is rounded once.

#include "kernels/gated_linear/cuda_variants.h"
#include "kernels/linear/mma_tiles.cuh"

namespace floorline::cuda {
namespace {

using GatedMmaTile = tiles::MmaTile<128, 128, 3>;

template <typename T>
__global__ void __launch_bounds__(GatedMmaTile::kThreads)
    gated_linear_tensor_core(Linear gemm, Function function, Operand y, Overlap overlap) {
  using Size = GatedMmaTile;
  constexpr int kTeam = Size::kColumns / 2 / kPackSize<T>;
  auto& shared = *dynamic_shared<tiles::Shared<T, Size>>();
  const tiles::Corner corner = tiles::corner_of_block<Size>(gemm.y);

  // A thread finishes one pack of columns, in every so many rows of the tile.
  const int own_column = threadIdx.x % kTeam * kPackSize<T>, column = corner.column / 2 + own_column;
  const int gate = GatedLinear::gate_row(own_column), up = gate + GatedLinear::kBand;
  const Pack<T> gate_bias = load_pack<T>(gemm.bias, 0, corner.column + gate);
  const Pack<T> up_bias = load_pack<T>(gemm.bias, 0, corner.column + up);
  tiles::multiply_by_mma(tiles::Ring<T, Size>{shared, gemm, corner, 0, ceil_div(gemm.x.width, tiles::kStageDepth)},
                         overlap);

  if (column >= y.width) return;
#pragma unroll 1
  for (int row = threadIdx.x / kTeam; row < min(Size::kRows, y.rows - corner.row); row += Size::kThreads / kTeam) {
    const float* const sums = shared.sums[row];
    const Pack<float> gates[2] = {load_pack(sums + gate), load_pack(sums + gate + kPackSize<float>)};
    const Pack<float> ups[2] = {load_pack(sums + up), load_pack(sums + up + kPackSize<float>)};
    float results[kPackSize<T>];
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) results[i] = gates[i / 4][i % 4] + gate_bias[i];
    activate(function, results);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) results[i] *= ups[i / 4][i % 4] + up_bias[i];
    store_pack(y.row<T>(corner.row + row) + column, results);
  }
}

}  // namespace

Support supports_gated_linear_tensor_core(const GatedLinear& op, const DeviceInfo& device) {
  return op.y.rows > 16 ? tiles::supports_tiles(op.factors(), device) : needs("more than 16 rows");
}

void launch_gated_linear_tensor_core(const GatedLinear& op, const LaunchContext& context) {
  const Linear gemm = op.factors();
  with_16_bit_type(op.y.dtype, [&]<typename T>() {
    const LaunchShape shape{
        .grid = dim3(ceil_div(gemm.y.rows, GatedMmaTile::kRows) * ceil_div(gemm.y.width, GatedMmaTile::kColumns)),
        .block = dim3(GatedMmaTile::kThreads),
        .shared_bytes = sizeof(tiles::Shared<T, GatedMmaTile>)};
    launch_dependent(gated_linear_tensor_core<T>, shape, context, gemm, op.function, op.y);
  });
}

}  // namespace floorline::cuda
