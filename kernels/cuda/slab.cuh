#pragma once

#include "kernels/cuda/pack.cuh"

namespace floorline::cuda {

inline constexpr int kSlabColumns = 64;

// A 16-bit factor's rows in shared memory. A row is as wide as the banks, and its packs are permuted by its number, so
// that the 8 rows of a matrix load fall in different banks with no padding. This is also wgmma's 128-byte swizzle.
template <typename T, int kRows>
struct Slab {
  static constexpr int kPacksPerRow = kSlabColumns / kPackSize<T>;

  T values[kRows][kPacksPerRow][kPackSize<T>];

  __device__ T* at(int row, int pack) { return values[row][pack ^ row % kPacksPerRow]; }

  // What lies past an edge of the matrix comes as zeros.
  template <int kThreads>
  __device__ __forceinline__ void start_copy(const Operand& matrix, int first_row, int first_column) {
    constexpr int kRowsAtOnce = kThreads / kPacksPerRow;
    const int row = threadIdx.x / kPacksPerRow, pack = threadIdx.x % kPacksPerRow;
    const int column = first_column + pack * kPackSize<T>;
    const int rows_inside = column < matrix.width ? matrix.rows - first_row - row : 0;
    const T* from = matrix.row<T>(first_row + row) + column;
    T* const to = at(row, pack);
#pragma unroll
    for (int step = 0; step < kRows; step += kRowsAtOnce, from += kRowsAtOnce * matrix.stride)
      copy_async_16(to + step * kSlabColumns, from, step < rows_inside);
  }
};

}  // namespace floorline::cuda
