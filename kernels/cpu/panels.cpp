#include "kernels/cpu/panels.h"

#include <algorithm>
#include <cstring>

namespace floorline::cpu {
namespace {

// Four elements, which every processor has a vector for.
template <typename T>
struct Four {
  using Vector [[gnu::vector_size(4 * sizeof(T))]] = T;

  static void transpose(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
    const auto load = [&](int row) {
      Vector values;
      std::memcpy(&values, from + row * from_stride, sizeof values);
      return values;
    };
    const auto store = [&](int row, Vector values) { std::memcpy(to + row * to_stride, &values, sizeof values); };
    const auto low = [](Vector a, Vector b) { return Vector{a[0], b[0], a[1], b[1]}; };
    const auto high = [](Vector a, Vector b) { return Vector{a[2], b[2], a[3], b[3]}; };
    const Vector a = load(0), b = load(1), c = load(2), d = load(3);
    store(0, low(low(a, c), low(b, d)));
    store(1, high(low(a, c), low(b, d)));
    store(2, low(high(a, c), high(b, d)));
    store(3, high(high(a, c), high(b, d)));
  }
};

// For up to a panel's rows, which make whole cache lines of the result.
template <typename T>
void transpose_band(const T* from, int64_t from_stride, int rows, int columns, T* to, int64_t to_stride) {
  const int whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
  for (int column = 0; column < whole_columns; column += 4)
    for (int row = 0; row < whole_rows; row += 4)
      Four<T>::transpose(from + row * from_stride + column, from_stride, to + column * to_stride + row, to_stride);
  for (int row = 0; row < rows; ++row)
    for (int column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
}

template <typename T>
T* element_of(const Operand& matrix, int row, int column) {
  return static_cast<T*>(matrix.data) + matrix.offset(row, column);
}

template <typename T>
void transpose_lines(const T* from, T* to) {
  transpose_band(from, kRowMultiple, kRowMultiple, kRowMultiple, to, kRowMultiple);
}

// In bf16, eight bytes hold two rows of two columns. They move as one, and their middle values change places.
void transpose_pairs(const uint16_t* from, uint16_t* to) {
  constexpr int kBlocks = kRowMultiple / 2;
  for (int row = 0; row < kBlocks; ++row) {
    for (int column = 0; column < kBlocks; ++column) {
      Four<uint16_t>::Vector block;
      std::memcpy(&block, from + 4 * (column * kBlocks + row), sizeof block);
      block = Four<uint16_t>::Vector{block[0], block[2], block[1], block[3]};
      std::memcpy(to + 4 * (row * kBlocks + column), &block, sizeof block);
    }
  }
}

template <typename T>
void transpose_squares(const Operand& from, const Operand& to, void (*transpose_one)(const T*, T*)) {
  for (int row = 0; row < from.rows; row += kRowMultiple)
    for (int column = 0; column < from.width; column += kRowMultiple)
      transpose_one(element_of<T>(from, row, column), element_of<T>(to, column, row));
}

}  // namespace

Operand block_of(const Operand& matrix, int row, int rows, int column, int width) {
  if (!matrix) return {};
  Operand block = matrix;
  block.rows = rows;
  block.width = width;
  block.data = static_cast<std::byte*>(matrix.data) + matrix.offset(row, column) * size_of(matrix.dtype);
  return block;
}

Operand WorkspaceAllocator::take(int rows, int width, Layout layout, DType dtype) {
  Operand taken = matrix(dtype, round_up(rows, kRowMultiple), width);
  // An odd number of cache lines, so that rows do not crowd into a few of the cache's sets.
  taken.stride |= kRowMultiple;
  taken.layout = layout;
  if (memory_) taken.data = memory_ + bytes_;
  bytes_ += taken.aligned_bytes();
  taken.rows = rows;
  return taken;
}

void transpose(const Operand& from, const Operand& to) {
  for (int row = 0; row < from.rows; row += kRowMultiple)
    transpose_band(from.row<float>(row), from.stride, std::min(kRowMultiple, from.rows - row), from.width,
                   to.row<float>(0) + row, to.stride);
}

void pack_rows(const Operand& from, const Operand& to) {
  for (int row = 0; row < from.rows; row += kRowMultiple) {
    const int rows = std::min(kRowMultiple, from.rows - row);
    float* const panel = element_of<float>(to, row, 0);
    if (rows < kRowMultiple) std::fill_n(panel, from.width * kRowMultiple, 0.F);
    transpose_band(from.row<float>(row), from.stride, rows, from.width, panel, kRowMultiple);
  }
}

void transpose_panels(const Operand& from, const Operand& to) {
  if (from.dtype == DType::kF32) return transpose_squares(from, to, transpose_lines<float>);
  transpose_squares(from, to, from.dtype == DType::kBF16 ? transpose_pairs : transpose_lines<uint16_t>);
}

}  // namespace floorline::cpu
