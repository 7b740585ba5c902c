// dweight = dyᵀ · the windows of x, without tensor cores
// Mapping:  a matrix product whose depth is the pixels, with the windows gathered as they are needed. The result is
//           small and the depth long, so blocks take a share of the pixels each, and a second kernel adds their parts.
// Numerics: fp32 throughout.

#include "kernels/conv_weight_gradient/conv_weight_gradient.h"
#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/float_tile.cuh"

namespace floorline {
namespace {

using namespace cuda;

// Element `index` of the window of one of the output's pixels.
template <typename T>
__device__ __forceinline__ float window_element(const ConvWeightGradient& op, int image, int pixel, int index) {
  const int tap = index / op.input.channels, width = op.output().width;
  const int y = pixel / width + tap / op.side - op.padding, x = pixel % width + tap % op.side - op.padding;
  const bool inside = index < op.dweight.width && y >= 0 && y < op.input.height && x >= 0 && x < op.input.width;
  return inside ? load_element<T>(op.x, image, op.input.offset(index % op.input.channels, y, x)) : 0;
}

template <typename T>
__global__ void conv_weight_gradient_implicit_gemm(ConvWeightGradient op, float* parts, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  FL_SHARED(ProductTiles, tiles);
  const int filters = op.dweight.rows, first_filter = blockIdx.y * kProductRows,
            first_index = blockIdx.x * kProductColumns;

  Patch sums = {};
  for (int image = blockIdx.z; image < op.x.rows; image += gridDim.z) {
    for (int first = 0; first < op.pixels(); first += kProductDepth) {
      const int count = min(kProductDepth, op.pixels() - first);
      tiles.left.fill_by_columns([&](int i, int k) {
        return k < count && first_filter + i < filters
                   ? load_element<T>(op.dy, image, (first + k) * filters + first_filter + i)
                   : 0;
      });
      tiles.right.fill_by_columns(
          [&](int i, int k) { return k < count ? window_element<T>(op, image, first + k, first_index + i) : 0; });
      __syncthreads();
      add_product(sums, tiles.left, tiles.right, count);
      __syncthreads();
    }
  }

  for_each_in_patch(sums, [&](int i, int j, float sum) {
    if (first_filter + i < filters && first_index + j < op.dweight.width)
      parts[(int64_t{blockIdx.z} * filters + first_filter + i) * op.dweight.width + first_index + j] = sum;
  });
}

int parts_of_images(const ConvWeightGradient& op) { return std::min(op.x.rows, 64); }

size_t parts_bytes(const ConvWeightGradient& op, const DeviceInfo&) {
  return sizeof(float) * parts_of_images(op) * op.dweight.rows * op.dweight.width;
}

void launch_in_parts(const ConvWeightGradient& op, const LaunchContext& context) {
  auto* const parts = reinterpret_cast<float*>(context.workspace);
  const LaunchShape shape{.grid = dim3(ceil_div(op.dweight.width, kProductColumns),
                                       ceil_div(op.dweight.rows, kProductRows), parts_of_images(op)),
                          .block = dim3(kThreadsAcross, kThreadsDown)};
  with_type(op.x.dtype,
            [&]<typename T>() { launch_dependent(conv_weight_gradient_implicit_gemm<T>, shape, context, op, parts); });
  launch_add_parts(parts_of_images(op), std::array{op.dweight}, context);
}

}  // namespace

Variants<ConvWeightGradient> ConvWeightGradient::cuda_variants() {
  static constexpr Variant<ConvWeightGradient> kTable[] = {
      {.name = "implicit_gemm", .workspace_bytes = parts_bytes, .launch = launch_in_parts}};
  return kTable;
}

}  // namespace floorline
