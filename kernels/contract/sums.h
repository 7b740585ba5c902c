#pragma once

#include <cmath>
#include <vector>

#include "kernels/operand.h"

namespace floorline {

// One output of a gradient's float64 reference, dense. A gradient is a sum whose terms may cancel, so its rounding
// error goes by the sizes of those terms and not by its own.
struct Sums {
  explicit Sums(const Operand& shape) : width(shape.width), values(shape.rows * width), sizes(values.size()) {}

  // A term that is itself a difference gives the size of what it was made from.
  void add(int64_t row, int column, double term, double size) {
    values[row * width + column] += term;
    sizes[row * width + column] += std::abs(size);
  }
  void add(int64_t row, int column, double term) { add(row, column, term, term); }

  void add(const Operand& addend) {
    for (int row = 0; row < addend.rows; ++row)
      for (int column = 0; column < addend.width; ++column) add(row, column, value_at(addend, row, column));
  }

  int64_t width;
  std::vector<double> values;
  std::vector<double> sizes;
};

}  // namespace floorline
