// y = addend, and then y[indices[r] + offset, :] += scale * x[r, :]
// Mapping:  a block has 512 bytes of one row of x. If no earlier row has the same index, it adds up all the rows that
//           have. Its warps share the search for them, 32 rows at a time.
// Numerics: fp32 inside. There are no atomics, so the order of the sums never changes.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/scatter_add/scatter_add.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kScatterWarps = 8, kScatterThreads = kScatterWarps * kWarpSize;
constexpr int kLoadsInFlight = 8;  // Every row may have the same index, as token types do.
constexpr int kStartedRows = 8;    // With one for a thread, a vocabulary's blocks take longer to start than to fill.

template <typename Y>
__global__ void scatter_add_start(ScatterAdd op, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const auto [run, column] = pack_of_thread<Y>();
  if (column >= op.y.width) return;
  for (int row = run * kStartedRows; row < min((run + 1) * kStartedRows, op.y.rows); ++row)
    store_16_bytes(op.y.row<Y>(row) + column, load_pack<Y>(op.addend, row, column).bytes);
}

// Adds the warp's pack of each row from `first` on whose bit is set.
template <typename T>
__device__ __forceinline__ void add_rows(float (&sums)[kPackSize<T>], const Operand& x, int first, unsigned rows,
                                         int column) {
  while (rows != 0) {
    Pack<T> packs[kLoadsInFlight];
#pragma unroll
    for (Pack<T>& pack : packs) {
      pack = rows != 0 ? load_pack<T>(x, first + __popc(~rows & (rows - 1)), column) : Pack<T>{};
      rows &= rows - 1;
    }
#pragma unroll
    for (const Pack<T>& pack : packs)
      for (int i = 0; i < kPackSize<T>; ++i) sums[i] += pack[i];
  }
}

template <typename T, typename Y>
__global__ void __launch_bounds__(kScatterThreads, 4) scatter_add_first_of_each(ScatterAdd op, Overlap overlap) {
  constexpr int kColumns = kWarpSize * kPackSize<T>;
  FL_SHARED(float[kScatterWarps][kColumns], of_warp);
  const int thread = threadIdx.x, lane = thread % kWarpSize, warp = thread / kWarpSize;
  const int row = blockIdx.x, first_column = blockIdx.y * kColumns;
  wait_for_earlier_kernel(overlap);

  const int index = op.indices.index(row);
  bool is_left_out = index == op.skipped;
#pragma unroll 4
  for (int earlier = thread; earlier < row; earlier += kScatterThreads)
    is_left_out |= op.indices.index(earlier) == index;
  if (max_over<kScatterThreads>(is_left_out) > 0) return;

  const int entry = index + op.offset, column = first_column + thread;
  const float start = thread < kColumns ? load_element<Y>(op.y, entry, column) : 0;
  float sums[kPackSize<T>] = {};
  for (int first = row + warp * kWarpSize; first < op.x.rows; first += kScatterThreads) {
    const unsigned same = __ballot_sync(kAllLanes, first + lane < op.x.rows && op.indices.index(first + lane) == index);
    add_rows<T>(sums, op.x, first, same, first_column + lane * kPackSize<T>);
  }
  for (int i = 0; i < kPackSize<T>; i += kPackSize<float>)
    store_pack(&of_warp[warp][lane * kPackSize<T> + i], sums + i);
  __syncthreads();

  if (thread >= kColumns) return;
  float sum = 0;
  for (const auto& columns : of_warp) sum += columns[thread];
  store_element<Y>(op.y, entry, column, start + op.scale * sum);
}

template <typename T, typename Y>
void launch_scatter(const ScatterAdd& op, const LaunchContext& context) {
  const Operand runs = matrix(op.y.dtype, ceil_div(op.y.rows, kStartedRows), op.y.width);
  if (op.addend.data != op.y.data) launch_dependent(scatter_add_start<Y>, thread_per_pack<Y>(runs), context, op);
  const dim3 grid(op.x.rows, ceil_div(op.x.width, kWarpSize * kPackSize<T>));
  launch_dependent(scatter_add_first_of_each<T, Y>, {.grid = grid, .block = dim3(kScatterThreads)}, context, op);
}

void launch_first_of_each(const ScatterAdd& op, const LaunchContext& context) {
  with_type(op.x.dtype, [&]<typename T>() {
    op.y.dtype == DType::kF32 ? launch_scatter<T, float>(op, context) : launch_scatter<T, T>(op, context);
  });
}

}  // namespace

Variants<ScatterAdd> ScatterAdd::cuda_variants() {
  static constexpr Variant<ScatterAdd> kTable[] = {{.name = "first_of_each", .launch = launch_first_of_each}};
  return kTable;
}

}  // namespace floorline
