#pragma once

// An op's error bound follows from the rounding that its contract allows, and knows nothing of any variant. It leaves
// out the last rounding, to the output's type, which with_bounds() adds.

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"

namespace floorline {

// The largest relative error of one rounding.
inline constexpr double kFp32Rounding = 0x1p-24;
inline constexpr double kTf32Rounding = 0x1p-10;  // Tensor cores may cut a factor short, not round it.
double rounding_of(DType dtype);
double underflow_of(DType dtype);

// An error, with that of then storing the value in this type.
double after_storing(DType dtype, double expected, double error);

// That of a short formula in fp32, whose exp, erf or tanh is good to a few units in the last place.
inline constexpr double kFormulaError = 8 * kFp32Rounding;

// Those of an fp32 sum and of a GEMM's, relative to the sum of the terms' sizes.
double sum_error(int64_t terms);
double gemm_error(int depth, bool allow_tf32);

// The most that rounding a factor in host memory to bf16 changes an element by, relatively, if that is allowed.
double narrowing_error(const Operand& factor, bool allow_bf16);

// Sizes of an operand in host memory. An absent one has none.
double magnitude_at(const Operand& operand, int row, int column);
double largest_magnitude(const Operand& operand);
std::vector<double> row_norms(const Operand& operand);

// The commonest ElementErrors.
inline double no_error(int, int, double) { return 0; }
inline double formula_error(int, int, double expected) { return kFormulaError * std::abs(expected); }

// A gradient's bound: this share of the sizes of an element's terms, and a little for those that underflow.
struct TermError {
  double share = kFormulaError;
  double vanished = 0;
};

// The bound of an op that gives indices, which are exact, and fp32 values: this share of each, storing included.
struct RelativeError {
  double share = 0;
};

// What an operand should hold, row after row, and how far from that each element may be.
struct Expected {
  std::vector<double> values;
  std::vector<double> bounds;
};

// From an op's reference() and its error_bound(), for each of its outputs. Most ops have one, and use the first.
std::vector<Expected> with_bounds(const std::vector<double>& values, const ElementError& error,
                                  std::span<const Operand> outputs);
std::vector<Expected> with_bounds(const std::vector<Sums>& sums, TermError error, std::span<const Operand> outputs);
std::vector<Expected> with_bounds(const std::vector<std::vector<double>>& values, RelativeError error,
                                  std::span<const Operand> outputs);

}  // namespace floorline
