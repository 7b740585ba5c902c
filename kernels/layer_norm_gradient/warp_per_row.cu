// dx, dgamma and dbeta of a layer norm
// Mapping:  a warp has a row. Where that fits its registers, it also sums its rows' terms of dgamma and dbeta there,
// and
//           each block leaves a part of those. If not, it passes over the row three times and leaves its statistics in
//           the workspace, with which the parameters' gradients are sums down the columns.
// Numerics: fp32 inside. The variance is taken about the mean.

#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/layer_norm/normalize.cuh"
#include "kernels/layer_norm_gradient/layer_norm_gradient.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kNormWarps = 8;
constexpr int kMostNormBlocks = 256;  // Enough to fill a GPU. Each is a part to add.

// Adds up what each of the block's warps has of a row.
template <typename T, int kWidth, typename Values>
__device__ __forceinline__ void store_sum_of_warps(float* to, int width, const Values& values) {
  using Row = WarpRow<T, kWidth>;
  FL_SHARED(float[kNormWarps][kWidth], of_warp);
#pragma unroll
  for (int p = 0; p < Row::kPacks; ++p)
    for (int i = 0; i < kPackSize<T>; i += kPackSize<float>)
      store_pack(&of_warp[threadIdx.y][Row::column(p) + i], &values[p][i]);
  __syncthreads();
#pragma unroll
  for (int first = 0; first < kWidth; first += kNormWarps * kWarpSize) {
    const int column = first + threadIdx.y * kWarpSize + threadIdx.x;
    float sum = 0;
    for (const auto& row : of_warp) sum += row[column];
    if (column < width) to[column] = sum;
  }
  __syncthreads();  // The next sum writes of_warp again.
}

// `parts` is [gridDim.x][dgamma, dbeta][width].
template <typename T, int kWidth>
__global__ void __launch_bounds__(kNormWarps* kWarpSize)
    layer_norm_gradient_row_in_registers(LayerNormGradient op, float* parts, Overlap overlap) {
  using Row = WarpRow<T, kWidth>;
  const int width = op.dx.width;
  const float share = 1.0F / width;
  Row gamma;
  gamma.load({op.gamma, 0});
  wait_for_earlier_kernel(overlap);

  float dgamma[Row::kPacks][kPackSize<T>] = {}, dbeta[Row::kPacks][kPackSize<T>] = {};
  for (int64_t row = row_of_team(); row < op.dx.rows; row += gridDim.x * kNormWarps) {
    Row dy, addend;
    dy.load({op.dy, row});
    addend.load({op.addend, row});
    WarpSum<T, kWidth> x({{op.x, row}, {op.residual, row}});
    const auto scaled = [&](int p, int i) { return dy.packs[p][i] * gamma.packs[p][i]; };

    float sum = 0, total = 0;
    x.for_each([&](float value, int p, int i) {
      sum += value;
      total += scaled(p, i);
    });
    const float mean = sum_over<kWarpSize>(sum) / width;  // A division is exact for a constant row.
    total = sum_over<kWarpSize>(total) * share;

    float squares = 0, along_x = 0;
    x.for_each([&](float& value, int p, int i) {
      value = Row::column(p) < width ? value - mean : 0;
      squares += value * value;
      along_x += scaled(p, i) * value;
    });
    const float inverse_deviation = rsqrtf(sum_over<kWarpSize>(squares) * share + op.epsilon);
    along_x = sum_over<kWarpSize>(along_x) * share * inverse_deviation;

    x.for_each([&](float& value, int p, int i) {
      const float normal = value * inverse_deviation;
      dgamma[p][i] += dy.packs[p][i] * normal;
      dbeta[p][i] += dy.packs[p][i];
      value = (scaled(p, i) - total - normal * along_x) * inverse_deviation + addend.packs[p][i];
    });
#pragma unroll
    for (int p = 0; p < Row::kPacks; ++p)
      if (Row::column(p) < width) store_pack(op.dx.row<T>(row) + Row::column(p), x.values[p]);
  }
  store_sum_of_warps<T, kWidth>(parts + 2 * blockIdx.x * width, width, dgamma);
  store_sum_of_warps<T, kWidth>(parts + (2 * blockIdx.x + 1) * width, width, dbeta);
}

// Whole packs only, so that no padding gets into the statistics.
Support fits_registers(const LayerNormGradient& op, const DeviceInfo&) {
  return op.dx.width % 8 == 0 ? suits_a_warp(op.dx) : needs("a width that is a multiple of 8");
}

int norm_blocks(const LayerNormGradient& op) { return std::min(ceil_div(op.dx.rows, kNormWarps), kMostNormBlocks); }

size_t block_parts_bytes(const LayerNormGradient& op, const DeviceInfo&) {
  return sizeof(float) * norm_blocks(op) * 2 * op.dx.width;
}

void launch_row_in_registers(const LayerNormGradient& op, const LaunchContext& context) {
  with_warp_row(op.dx, [&]<typename T, int kWidth>() {
    launch_dependent(layer_norm_gradient_row_in_registers<T, kWidth>,
                     {.grid = dim3(norm_blocks(op)), .block = dim3(kWarpSize, kNormWarps)}, context, op,
                     reinterpret_cast<float*>(context.workspace));
  });
  launch_add_parts(norm_blocks(op), std::array{op.dgamma, op.dbeta}, context);
}

struct NormStatistics {
  float mean;
  float inverse_deviation;
};

template <typename T>
__device__ __forceinline__ float norm_input(const LayerNormGradient& op, int64_t row, int column) {
  return load_element<T>(op.x, row, column) + load_element<T>(op.residual, row, column);
}

template <typename T>
__global__ void layer_norm_gradient_warp_per_row(LayerNormGradient op, NormStatistics* statistics, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const int64_t row = row_of_team();
  if (row >= op.dx.rows) return;
  const int width = op.dx.width;
  const auto scaled = [&](int i) { return load_element<T>(op.dy, row, i) * load_element<T>(op.gamma, 0, i); };

  float sum = 0;
  for (int i = threadIdx.x; i < width; i += kWarpSize) sum += norm_input<T>(op, row, i);
  const float mean = sum_over<kWarpSize>(sum) / width;

  float squares = 0, total = 0, along_x = 0;
  for (int i = threadIdx.x; i < width; i += kWarpSize) {
    const float centered = norm_input<T>(op, row, i) - mean, slope = scaled(i);
    squares += centered * centered;
    total += slope;
    along_x += slope * centered;
  }
  const float inverse_deviation = rsqrtf(sum_over<kWarpSize>(squares) / width + op.epsilon);
  total = sum_over<kWarpSize>(total) / width;
  along_x = sum_over<kWarpSize>(along_x) / width * inverse_deviation;

  for (int i = threadIdx.x; i < width; i += kWarpSize) {
    const float normal = (norm_input<T>(op, row, i) - mean) * inverse_deviation;
    store_element<T>(op.dx, row, i,
                     (scaled(i) - total - normal * along_x) * inverse_deviation + load_element<T>(op.addend, row, i));
  }
  if (threadIdx.x == 0) statistics[row] = {mean, inverse_deviation};
}

template <typename T>
struct LayerNormTerms {
  static constexpr int kColumns = 1;
  LayerNormGradient op;
  const NormStatistics* statistics;

  __device__ std::array<float, 2> operator()(int64_t row, int column) const {
    const float dy = load_element<T>(op.dy, row, column);
    return {dy * ((norm_input<T>(op, row, column) - statistics[row].mean) * statistics[row].inverse_deviation), dy};
  }
};

size_t statistics_offset(const LayerNormGradient& op) { return column_sums_bytes(op.dx.rows, 2 * op.dx.width); }

size_t parts_bytes(const LayerNormGradient& op, const DeviceInfo&) {
  return statistics_offset(op) + op.dx.rows * sizeof(NormStatistics);
}

void launch_warp_per_row(const LayerNormGradient& op, const LaunchContext& context) {
  auto* const statistics = reinterpret_cast<NormStatistics*>(context.workspace + statistics_offset(op));
  with_type(op.dx.dtype, [&]<typename T>() {
    launch_dependent(layer_norm_gradient_warp_per_row<T>, team_per_row<kWarpSize>(op.dx), context, op, statistics);
    launch_column_sums(LayerNormTerms<T>{op, statistics}, op.dx.rows, std::array{op.dgamma, op.dbeta}, context);
  });
}

}  // namespace

Variants<LayerNormGradient> LayerNormGradient::cuda_variants() {
  static constexpr Variant<LayerNormGradient> kTable[] = {
      {.name = "row_in_registers",
       .supports = fits_registers,
       .workspace_bytes = block_parts_bytes,
       .launch = launch_row_in_registers},
      {.name = "warp_per_row", .workspace_bytes = parts_bytes, .launch = launch_warp_per_row}};
  return kTable;
}

}  // namespace floorline
