// y = function(x · weightᵀ + bias + residual), on tensor cores
// Mapping:  a block takes a tile of y through the whole depth. tiles.cuh and mma_tiles.cuh have the method.
// Layout:   fp16 or bf16.
// Numerics: sums and the epilogue are fp32, and the result is rounded once.

#include "kernels/linear/cuda_variants.h"
#include "kernels/linear/mma_tiles.cuh"

namespace floorline::cuda {
namespace {

using namespace tiles;

template <typename T, typename Size>
__global__ void __launch_bounds__(Size::kThreads) linear_tensor_core(Linear op, Overlap overlap) {
  Shared<T, Size>& shared = *dynamic_shared<Shared<T, Size>>();
  const Corner corner = corner_of_block<Size>(op.y);
  const Finisher<T, Size> finisher{op, corner};
  multiply_by_mma(Ring<T, Size>{shared, op, corner, 0, ceil_div(op.x.width, kStageDepth)}, overlap);
  finisher.finish(shared);
}

template <typename Size>
constexpr Launcher launcher_for() {
  return {Size::kRows, Size::kColumns, [](const Linear& op, const LaunchContext& context, int blocks) {
            with_16_bit_type(op.y.dtype, [&]<typename T>() {
              const LaunchShape shape{
                  .grid = dim3(blocks), .block = dim3(Size::kThreads), .shared_bytes = sizeof(Shared<T, Size>)};
              launch_dependent(linear_tensor_core<T, Size>, shape, context, op);
            });
          }};
}

constexpr Launcher kLaunchers[kTensorCoreTileSizes] = {
    launcher_for<MmaTile<128, 128, 3>>(), launcher_for<MmaTile<128, 64, 4>>(), launcher_for<MmaTile<64, 64, 4>>(),
    launcher_for<MmaTile<32, 32, 8>>()};

}  // namespace

Support supports_linear_tensor_core(const Linear& op, const DeviceInfo& device) { return supports_tiles(op, device); }

void launch_linear_tensor_core(const Linear& op, const LaunchContext& context) {
  launch_candidate(kLaunchers, op, context);
}

}  // namespace floorline::cuda
