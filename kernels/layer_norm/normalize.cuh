#pragma once

// y[row, :] = normalize(a sum of rows) * gamma + beta, by a warp or by a block. LayerNorm and Embedding differ only
// in which rows they sum, and either can be the `Op` here.
// The sum stays in fp32, and the variance is taken about the mean, so a large offset cannot cancel it.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/cuda/reduce.cuh"

namespace floorline::cuda {

// One term of the sum. That of an operand which is left out is zeros.
struct RowOf {
  const Operand& matrix;
  int64_t row;
  float scale = 1;
};

// A row of up to kWidth columns in a warp's registers. Packs are dealt to the lanes in turn, so accesses coalesce.
template <typename T, int kWidth>
struct WarpRow {
  static constexpr int kPacks = kWidth / (kWarpSize * kPackSize<T>);

  Pack<T> packs[kPacks];

  __device__ static int column(int pack) { return (pack * kWarpSize + threadIdx.x % kWarpSize) * kPackSize<T>; }

  __device__ __forceinline__ void load(RowOf source) {
#pragma unroll
    for (int p = 0; p < kPacks; ++p) packs[p] = load_pack<T>(source.matrix, source.row, column(p));
  }
};

// Whole packs only, so that no padding gets into the statistics.
template <typename Op>
Support fits_warp_row(const Op& op, const DeviceInfo&) {
  return op.y.width % 8 == 0 ? suits_a_warp(op.y) : needs("a width that is a multiple of 8");
}

// Calls action<T, kWidth>() with the smallest WarpRow that holds a row of y.
template <typename Action>
void with_warp_row(const Operand& y, const Action& action) {
  with_type(y.dtype, [&]<typename T>() {
    with_bound<256, 512, 768, kWidestForWarp>(y.width, [&]<int kWidth>() { action.template operator()<T, kWidth>(); });
  });
}

// A sum of such rows, in fp32. Columns past the width hold zeros.
template <typename T, int kWidth>
struct WarpSum {
  using Row = WarpRow<T, kWidth>;

  float values[Row::kPacks][kPackSize<T>];

  // Starts every load before it uses any: the warp waits for memory a single time.
  template <int kTerms>
  __device__ __forceinline__ explicit WarpSum(const RowOf (&sources)[kTerms]) {
    Row terms[kTerms];
#pragma unroll
    for (int t = 0; t < kTerms; ++t) terms[t].load(sources[t]);
    for_each([&](float& value, int p, int i) {
      value = sources[0].scale * terms[0].packs[p][i];
      for (int t = 1; t < kTerms; ++t) value += sources[t].scale * terms[t].packs[p][i];
    });
  }

  // Calls visit(value, pack, index in the pack).
  template <typename Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
#pragma unroll
    for (int p = 0; p < Row::kPacks; ++p)
      for (int i = 0; i < kPackSize<T>; ++i) visit(values[p][i], p, i);
  }

  // To a mean of 0 and a variance of 1.
  __device__ __forceinline__ void standardize(int width, float epsilon) {
    float sum = 0, squares = 0;
    for_each([&](float value, int, int) { sum += value; });
    const float mean = sum_over<kWarpSize>(sum) / width;
    for_each([&](float& value, int p, int) {
      value -= mean;
      if (Row::column(p) < width) squares += value * value;
    });
    const float scale = rsqrtf(sum_over<kWarpSize>(squares) / width + epsilon);
    for_each([&](float& value, int, int) { value *= scale; });
  }
};

// gamma and beta come from main memory, so they are asked for while the kernel ahead may still be running.
template <typename T, int kWidth, typename Op, typename Sum>
__device__ __forceinline__ void normalize_in_warp(const Op& op, int64_t row, Overlap overlap, Sum sum_of_row) {
  using Row = WarpRow<T, kWidth>;
  Row gamma, beta;
  gamma.load({op.gamma, 0});
  beta.load({op.beta, 0});
  wait_for_earlier_kernel(overlap);
  if (row >= op.y.rows) return;  // Whole warps leave, so the shuffles still find every lane.
  WarpSum<T, kWidth> sum = sum_of_row();
  if (op.gamma) {
    sum.standardize(op.y.width, op.epsilon);
    sum.for_each([&](float& value, int p, int i) { value = value * gamma.packs[p][i] + beta.packs[p][i]; });
  }
#pragma unroll
  for (int p = 0; p < Row::kPacks; ++p)
    if (Row::column(p) < op.y.width) store_pack(op.y.template row<T>(row) + Row::column(p), sum.values[p]);
}

// Keeps nothing between its three passes, so any width will do. The second and third find the row in cache.
template <typename T, typename Op, int kTerms>
__device__ __forceinline__ void normalize_in_block(const Op& op, int64_t row, const RowOf (&sources)[kTerms]) {
  const auto for_each_value = [&](auto visit) {
    for (int column = threadIdx.x; column < op.y.width; column += kRowBlockSize) {
      float value = 0;
      for (const RowOf& source : sources) value += source.scale * load_element<T>(source.matrix, source.row, column);
      visit(value, column);
    }
  };

  float sum = 0;
  for_each_value([&](float value, int) { sum += value; });
  const float mean = sum_over<kRowBlockSize>(sum) / op.y.width;

  float squares = 0;
  for_each_value([&](float value, int) { squares += (value - mean) * (value - mean); });
  const float scale = rsqrtf(sum_over<kRowBlockSize>(squares) / op.y.width + op.epsilon);

  for_each_value([&](float value, int column) {
    if (op.gamma)
      value = (value - mean) * scale * load_element<T>(op.gamma, 0, column) + load_element<T>(op.beta, 0, column);
    store_element<T>(op.y, row, column, value);
  });
}

}  // namespace floorline::cuda
