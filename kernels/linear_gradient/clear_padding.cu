// matrix[:, width:padded_width] = 0
// Mapping:  one thread for each of a row's last kRowMultiple elements.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/linear_gradient/cuda_variants.h"

namespace floorline::cuda {
namespace {

constexpr int kClearedRowsPerBlock = 16;

template <typename T>
__global__ void linear_gradient_clear_padding(Operand matrix) {
  const int64_t row = int64_t{blockIdx.x} * kClearedRowsPerBlock + threadIdx.y;
  const int column = matrix.padded_width() - kRowMultiple + threadIdx.x;
  if (row < matrix.rows && column >= matrix.width) matrix.row<T>(row)[column] = static_cast<T>(0.0F);
}

}  // namespace

void clear_padding(const Operand& matrix, const LaunchContext& context) {
  if (matrix.width == matrix.padded_width()) return;
  const LaunchShape shape{.grid = dim3(ceil_div(matrix.rows, kClearedRowsPerBlock)),
                          .block = dim3(kRowMultiple, kClearedRowsPerBlock)};
  with_type(matrix.dtype, [&]<typename T>() { launch(linear_gradient_clear_padding<T>, shape, context, matrix); });
}

}  // namespace floorline::cuda
