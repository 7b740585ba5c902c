#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "weights/dtype.h"

namespace floorline {

template <typename Integer>
constexpr Integer ceil_div(Integer value, int divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Integer>
constexpr Integer round_up(Integer value, int multiple) {
  return ceil_div(value, multiple) * multiple;
}

// Rows of real numbers are padded to this many elements, so that kernels and cuBLASLt work in whole vectors.
inline constexpr int kRowMultiple = 16;
inline constexpr int kBufferAlignment = 256;

enum class Layout {
  kRows,  // [row][column]
  // [row / 16][column][row % 16]: the order in which the CPU's matrix product reads its weights.
  // In bf16 it is [row / 16][column / 2][row % 16][column % 2], since bf16 instructions take columns in pairs.
  kPanels,
};

// A matrix that an op reads or writes. Activations are [tokens, width], a bias is [1, width], indices are [count, 1].
//
// Indices are dense kI32. Real numbers start on kBufferAlignment, with a stride of padded_width(). A kernel may read
// and overwrite the padding of an activation, whose values mean nothing and may be NaN. A weight is padded with
// zeros, and one that is a matrix has its rows padded to kRowMultiple as well.
//
// Attention's q, k and v, and Rotary's x, are the exception: they may be runs of columns in a wider matrix, and so have
// no padding.
struct Operand {
  int id = -1;  // Which of its graph's tensors this is. Kernels ignore it.
  DType dtype = DType::kF32;
  Layout layout = Layout::kRows;
  int rows = 0;
  int width = 0;
  int stride = 0;  // In elements.
  void* data = nullptr;

  // False for an optional operand that is left out.
  constexpr explicit operator bool() const { return width > 0; }

  constexpr int padded_width() const { return round_up(width, kRowMultiple); }

  // From its first row to the end of its last, and on to where another operand may start.
  size_t aligned_bytes() const { return round_up(size_of(dtype) * rows * stride, kBufferAlignment); }

  template <typename T>
  constexpr T* row(int64_t index) const {
    return static_cast<T*>(data) + index * stride;
  }

  constexpr int32_t index(int64_t position) const { return static_cast<const int32_t*>(data)[position]; }

  // Where an element is, in either layout.
  constexpr int64_t offset(int64_t row, int64_t column) const {
    if (layout == Layout::kRows) return row * stride + column;
    const int paired = dtype == DType::kBF16;
    const int64_t in_pair = column & paired;
    return (row / kRowMultiple * stride + column - in_pair) * kRowMultiple + (row % kRowMultiple << paired) + in_pair;
  }
};

// Describes a matrix that has no memory yet.
constexpr Operand matrix(DType dtype, int rows, int width) {
  const int stride = dtype == DType::kI32 ? width : round_up(width, kRowMultiple);
  return {.dtype = dtype, .rows = rows, .width = width, .stride = stride};
}

// One element of an operand in host memory. Slow: for references, plain variants and reading results.
float value_at(const Operand& operand, int64_t row, int64_t column);

// All of them, row after row with no padding.
std::vector<double> values_of(const Operand& operand);

}  // namespace floorline
