// y = function(x · weightᵀ + bias + residual) for 65 to 512 rows, whose tiles are too few to fill the GPU
// Mapping:  a block takes a tile of y through one slice of the depth, and there are as many slices as give every
//           multiprocessor a block, or two. partial_sums.cu finishes them.
// Layout:   fp16 or bf16.
// Numerics: partial sums are fp32, and are added in a fixed order.

#include "kernels/linear/mma_tiles.cuh"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda {
namespace {

using namespace tiles;

constexpr int kFewestRows = 65, kMostRows = 512;
constexpr int kMostOutputs = 4 << 20;  // Beyond that there are tiles enough, and the workspace would be large.
constexpr int kFewestSteps = 2;        // In a slice. With fewer it would write more than it reads.

template <typename T, typename Size>
__global__ void __launch_bounds__(Size::kThreads)
    linear_split_k(Linear op, int slice_depth, PartialSums sums, Overlap overlap) {
  Shared<T, Size>& shared = *dynamic_shared<Shared<T, Size>>();
  const Corner corner = corner_of_block<Size>(op.y);
  const int first_depth = blockIdx.y * slice_depth;
  const int steps = ceil_div(min(slice_depth, op.x.width - first_depth), kStageDepth);
  multiply_by_mma(Ring<T, Size>{shared, op, corner, first_depth, steps}, overlap);

  constexpr int kTeam = Size::kColumns / kPackSize<float>;
  const int column = threadIdx.x % kTeam * kPackSize<float>;
  if (corner.column + column >= op.y.width) return;
  for (int row = threadIdx.x / kTeam; row < min(Size::kRows, op.y.rows - corner.row); row += Size::kThreads / kTeam)
    store_16_bytes(sums.row(op.y, blockIdx.y, corner.row + row) + corner.column + column,
                   load_16_bytes(&shared.sums[row][column]));
}

// Even candidates have the small tile, and odd ones the tall one, which reads a weight half as often.
template <typename Action>
auto with_tile_size(int candidate, const Action& action) {
  return candidate % 2 == 0 ? action(MmaTile<64, 64, 4>{}) : action(MmaTile<128, 64, 4>{});
}

int count_tiles(const Linear& op, int candidate) {
  return with_tile_size(candidate, [&]<typename Size>(Size) {
    return ceil_div(op.y.rows, Size::kRows) * ceil_div(op.y.width, Size::kColumns);
  });
}

Support supports_split_k(const Linear& op, const DeviceInfo& device) {
  if (op.y.rows < kFewestRows || op.y.rows > kMostRows) return needs("65 to 512 rows");
  if (int64_t{op.y.rows} * op.y.width > kMostOutputs) return needs("at most 4,194,304 outputs");
  return supports_tiles(op, device);
}

// Candidates 0 and 1 aim at one block for each multiprocessor, and 2 and 3 at two.
Slices slices_of_split_k(const Linear& op, const DeviceInfo& device, int candidate) {
  const int blocks = (candidate / 2 + 1) * device.multiprocessors;
  return Slices::of(op, std::max(2, blocks / count_tiles(op, candidate)), kFewestSteps * kStageDepth);
}

void launch_split_k(const Linear& op, Slices slices, PartialSums sums, const LaunchContext& context) {
  with_tile_size(context.candidate, [&]<typename Size>(Size) {
    with_16_bit_type(op.y.dtype, [&]<typename T>() {
      const LaunchShape shape{.grid = dim3(count_tiles(op, context.candidate), slices.count),
                              .block = dim3(Size::kThreads),
                              .shared_bytes = sizeof(Shared<T, Size>)};
      launch_dependent(linear_split_k<T, Size>, shape, context, op, slices.depth, sums);
    });
  });
}

}  // namespace

const SplitProduct kSplitK{
    .supports = supports_split_k, .candidates = 4, .slices = slices_of_split_k, .launch_slices = launch_split_k};

}  // namespace floorline::cuda
