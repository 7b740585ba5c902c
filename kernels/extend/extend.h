#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// Carries a table of what each sequence has at each position on by a step:
// y[r, :] = x[parents[r], :], and then y[r, positions[r]] = values[r]. y may be x.
struct Extend {
  static constexpr std::string_view kName = "extend";

  Operand x;          // [rows, width], indices
  Operand parents;    // [rows, 1], each a beam of its row's prompt. Without it, each row is its own.
  Operand values;     // [rows, 1]. Without it, each row's number.
  Operand positions;  // [rows, 1], each less than the width
  Operand y;          // [rows, width]
  int beams = 1;      // Row r is a beam of prompt r % prompts().

  constexpr int prompts() const { return y.rows / beams; }

  constexpr int32_t element(int row, int column) const {
    if (column == positions.index(row)) return values ? values.index(row) : row;
    return x.row<int32_t>(parents ? parents.index(row) : row)[column];
  }

  auto inputs() { return std::array{&x, &parents, &values, &positions}; }
  auto outputs() { return std::array{&y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Extend from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Extend> cpu_variants();
  static Variants<Extend> cuda_variants();
};

std::vector<double> reference(const Extend& op);

}  // namespace floorline
