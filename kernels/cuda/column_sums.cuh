#pragma once

// Sums down the columns of a tall matrix. A block takes a band of 16 columns, and has all of its rows in flight at
// once. Where there are too many for that, blocks leave parts in the workspace, which are then summed in the same way.
// There are no atomics, so the result never changes.
//
// The matrix is given as Terms. terms(row, column) is indexable, with Terms::kColumns neighbouring terms of the first
// sum, then of the second, and so on.

#include <algorithm>
#include <array>

#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"

namespace floorline::cuda {

inline constexpr int kSummingWarps = 8;
inline constexpr int kBandColumns = 16;
inline constexpr int kTermsInFlight = 8;

// How many rows a block has in flight, if a thread reads `columns` of a row.
constexpr int rows_summed_at_once(int columns) {
  return kTermsInFlight * kSummingWarps * kWarpSize * columns / kBandColumns;
}

constexpr int summed_parts(int64_t rows, int columns = 1) {
  return static_cast<int>(std::min<int64_t>(ceil_div(rows, rows_summed_at_once(columns)), rows_summed_at_once(1)));
}

constexpr size_t column_sums_bytes(int64_t rows, int64_t count) {
  return round_up(summed_parts(rows) * count * sizeof(float), kBufferAlignment);
}

// The sums are fp32 and of one shape, with an element for each column. `parts` is [gridDim.y][kCount][columns].
// Without the bound of 1, the compiler saves registers by waiting for each load before it starts the next.
template <size_t kCount, typename Terms>
__global__ void __launch_bounds__(kSummingWarps* kWarpSize, 1)
    sum_columns(Terms terms, int64_t rows, std::array<Operand, kCount> sums, float* parts, Overlap overlap) {
  constexpr int kColumns = Terms::kColumns, kValues = kCount * kColumns;
  constexpr int kAcross = kBandColumns / kColumns, kDown = kSummingWarps * kWarpSize / kAcross;
  FL_SHARED(float[kCount][kSummingWarps][kBandColumns], of_warp);
  const int width = sums[0].rows * sums[0].width;
  const int in_band = threadIdx.x % kAcross * kColumns, column = blockIdx.x * kBandColumns + in_band;
  const int step = gridDim.y * kDown;
  wait_for_earlier_kernel(overlap);

  float values[kValues] = {};
  for (int64_t row = blockIdx.y * kDown + threadIdx.x / kAcross; row < rows && column < width;) {
    decltype(terms(row, column)) loaded[kTermsInFlight] = {};
#pragma unroll
    for (int i = 0; i < kTermsInFlight; ++i, row += step)
      if (row < rows) loaded[i] = terms(row, column);
#pragma unroll
    for (const auto& term : loaded)
      for (int v = 0; v < kValues; ++v) values[v] += term[v];
  }
#pragma unroll
  for (int v = 0; v < kValues; ++v) {
    for (int distance = kAcross; distance < kWarpSize; distance *= 2)
      values[v] += __shfl_xor_sync(kAllLanes, values[v], distance);
    if (threadIdx.x % kWarpSize < kAcross)
      of_warp[v / kColumns][threadIdx.x / kWarpSize][in_band + v % kColumns] = values[v];
  }
  __syncthreads();

  const int own = blockIdx.x * kBandColumns + threadIdx.x;
  if (threadIdx.x >= kBandColumns || own >= width) return;
#pragma unroll
  for (size_t i = 0; i < kCount; ++i) {
    float sum = 0;
    for (const auto& band : of_warp[i]) sum += band[threadIdx.x];
    if (gridDim.y > 1) {
      parts[(blockIdx.y * kCount + i) * width + own] = sum;
    } else {
      store_element<float>(sums[i], own / sums[i].width, own % sums[i].width, sum);
    }
  }
}

template <size_t kCount, typename Terms>
void launch_sum_columns(const Terms& terms, int64_t rows, int part_count, const std::array<Operand, kCount>& sums,
                        const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(ceil_div(sums[0].rows * sums[0].width, kBandColumns), part_count),
                          .block = dim3(kSummingWarps * kWarpSize)};
  launch_dependent(sum_columns<kCount, Terms>, shape, context, terms, rows, sums,
                   reinterpret_cast<float*>(context.workspace));
}

template <size_t kCount>
struct PartTerms {
  static constexpr int kColumns = 1;
  const float* parts;
  int width;

  __device__ std::array<float, kCount> operator()(int64_t part, int column) const {
    std::array<float, kCount> terms;
    for (size_t i = 0; i < kCount; ++i) terms[i] = parts[(part * kCount + i) * width + column];
    return terms;
  }
};

// The workspace starts with the parts: [part_count][kCount][a sum's rows][its width].
template <size_t kCount>
void launch_add_parts(int part_count, const std::array<Operand, kCount>& sums, const LaunchContext& context) {
  const PartTerms<kCount> terms{reinterpret_cast<const float*>(context.workspace), sums[0].rows * sums[0].width};
  launch_sum_columns(terms, part_count, 1, sums, context);
}

// The sums are [1, width]. It takes the first column_sums_bytes(rows, kCount * width) of the workspace.
template <size_t kCount, typename Terms>
void launch_column_sums(const Terms& terms, int64_t rows, const std::array<Operand, kCount>& sums,
                        const LaunchContext& context) {
  const int part_count = summed_parts(rows, Terms::kColumns);
  launch_sum_columns(terms, rows, part_count, sums, context);
  if (part_count > 1) launch_add_parts(part_count, sums, context);
}

}  // namespace floorline::cuda
