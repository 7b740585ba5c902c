// y = x / sqrt(mean(x²) + epsilon) * gamma, over each row or each of its heads
// Mapping:  `in_registers`: a team of 1 to 512 threads keeps a head in registers, up to 4 packs each, so x is read
// once.
//           `warp_per_head`: one pass sums the squares, and a second, from cache, writes.
// Numerics: fp32, and the result is rounded once.

#include <algorithm>
#include <bit>

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/rms_norm/rms_norm.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kRmsPacks = 4;  // Of a thread.
constexpr int kWidestRmsInRegisters = kRowBlockSize * kRmsPacks * kPackSize<float>;

// A team is blockDim.x threads, a power of two. Every thread of the block calls.
__device__ __forceinline__ float sum_over_rms_team(float value) {
#pragma unroll
  for (unsigned distance = kWarpSize / 2; distance > 0; distance /= 2)
    if (distance < blockDim.x) value += __shfl_xor_sync(kAllLanes, value, distance);
  if (blockDim.x <= kWarpSize) return value;

  FL_SHARED(float[kRowBlockSize / kWarpSize], of_warp);
  const unsigned warps = blockDim.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  float* const of_team = of_warp + threadIdx.y * warps;
  if (lane == 0) of_team[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  return sum_over<kWarpSize>(lane < warps ? of_team[lane] : 0);
}

// gamma comes from main memory, so it is asked for while the kernel ahead may still be running.
template <typename T>
__global__ void __launch_bounds__(kRowBlockSize) rms_norm_in_registers(RmsNorm op, int heads, Overlap overlap) {
  const unsigned team = row_of_team();
  const int size = op.gamma.width, row = team / heads, first = team % heads * size;
  const auto column = [](int pack) -> int { return (pack * blockDim.x + threadIdx.x) * kPackSize<T>; };
  const auto is_inside = [&](int pack) { return row < op.y.rows && column(pack) < size; };

  Pack<T> gamma[kRmsPacks], x[kRmsPacks];
#pragma unroll
  for (int p = 0; p < kRmsPacks; ++p) gamma[p] = load_pack<T>(op.gamma, 0, column(p));
  wait_for_earlier_kernel(overlap);
#pragma unroll
  for (int p = 0; p < kRmsPacks; ++p) x[p] = is_inside(p) ? load_pack(op.x.row<T>(row) + first + column(p)) : Pack<T>{};

  float squares = 0;
#pragma unroll
  for (const Pack<T>& pack : x) squares += dot(pack, pack);
  const float scale = rsqrtf(sum_over_rms_team(squares) / size + op.epsilon);
#pragma unroll
  for (int p = 0; p < kRmsPacks; ++p) {
    float y[kPackSize<T>];
    for (int i = 0; i < kPackSize<T>; ++i) y[i] = x[p][i] * scale * gamma[p][i];
    if (is_inside(p)) store_pack(op.y.row<T>(row) + first + column(p), y);
  }
}

// Whole packs only, so that no padding or other head gets into the sum.
Support supports_rms_norm_in_registers(const RmsNorm& op, const DeviceInfo&) {
  return op.gamma.width % 8 == 0 && op.gamma.width <= kWidestRmsInRegisters
             ? supported()
             : needs("a width or head size that is a multiple of 8, up to 8192");
}

// A team is the smallest that holds a head, but its loads cover whole 128-byte lines where the head does.
void launch_rms_norm_in_registers(const RmsNorm& op, const LaunchContext& context) {
  constexpr int kPacksInLine = 8, kFewestThreads = 4 * kWarpSize;
  with_type(op.y.dtype, [&]<typename T>() {
    const int packs = op.gamma.width / kPackSize<T>;
    const int team = std::bit_ceil<unsigned>(std::max(ceil_div(packs, kRmsPacks), std::min(packs, kPacksInLine)));
    const int teams = ceil_div(kFewestThreads, team);
    const LaunchShape shape{.grid = dim3(ceil_div(int64_t{op.y.rows} * op.heads(), teams)),
                            .block = dim3(team, teams),
                            .precedes_gemm = op.heads() == 1};
    launch_dependent(rms_norm_in_registers<T>, shape, context, op, op.heads());
  });
}

template <typename T>
__global__ void rms_norm_warp_per_head(RmsNorm op) {
  const int64_t row = row_of_team() / op.heads();
  if (row >= op.y.rows) return;
  const int size = op.gamma.width, first = row_of_team() % op.heads() * size;

  float squares = 0;
  for (int i = threadIdx.x; i < size; i += kWarpSize) {
    const float x = load_element<T>(op.x, row, first + i);
    squares += x * x;
  }
  const float scale = rsqrtf(sum_over<kWarpSize>(squares) / size + op.epsilon);
  for (int i = threadIdx.x; i < size; i += kWarpSize)
    store_element<T>(op.y, row, first + i,
                     load_element<T>(op.x, row, first + i) * scale * load_element<T>(op.gamma, 0, i));
}

void launch_rms_norm_warp_per_head(const RmsNorm& op, const LaunchContext& context) {
  const LaunchShape shape = team_per_row<kWarpSize>({.rows = op.y.rows * op.heads()});
  with_type(op.y.dtype, [&]<typename T>() { launch(rms_norm_warp_per_head<T>, shape, context, op); });
}

}  // namespace

Variants<RmsNorm> RmsNorm::cuda_variants() {
  static constexpr Variant<RmsNorm> kTable[] = {
      {.name = "in_registers", .supports = supports_rms_norm_in_registers, .launch = launch_rms_norm_in_registers},
      {.name = "warp_per_head", .launch = launch_rms_norm_warp_per_head},
  };
  return kTable;
}

}  // namespace floorline
