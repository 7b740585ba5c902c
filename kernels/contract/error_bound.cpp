#include "kernels/contract/error_bound.h"

#include <algorithm>

namespace floorline {

double rounding_of(DType dtype) {
  return dtype == DType::kF16 ? 0x1p-11 : dtype == DType::kBF16 ? 0x1p-8 : kFp32Rounding;
}

double underflow_of(DType dtype) { return dtype == DType::kF16 ? 0x1p-25 : FLT_MIN; }

double after_storing(DType dtype, double expected, double error) {
  return error + rounding_of(dtype) * (std::abs(expected) + error) + underflow_of(dtype);
}

// The roundings are independent, and so grow as the root.
double sum_error(int64_t terms) { return kFormulaError + std::sqrt(terms) * kFp32Rounding; }

double gemm_error(int depth, bool allow_tf32) { return sum_error(depth) + (allow_tf32 ? 2 * kTf32Rounding : 0); }

double narrowing_error(const Operand& factor, bool allow_bf16) {
  if (!allow_bf16) return 0;
  double largest = 0;
  for (const double value : values_of(factor))
    if (std::isnormal(static_cast<float>(value)))
      largest = std::max(largest, std::abs(nearest_bf16(value) / value - 1));
  return largest;
}

double magnitude_at(const Operand& operand, int row, int column) {
  return operand ? std::abs(value_at(operand, row, column)) : 0;
}

double largest_magnitude(const Operand& operand) {
  double largest = 0;
  for (const double value : values_of(operand)) largest = std::max(largest, std::abs(value));
  return largest;
}

std::vector<double> row_norms(const Operand& operand) {
  std::vector<double> norms(operand.rows);
  const std::vector<double> values = values_of(operand);
  for (size_t i = 0; i < values.size(); ++i) norms[i / operand.width] += values[i] * values[i];
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

std::vector<Expected> with_bounds(const std::vector<double>& values, const ElementError& error,
                                  std::span<const Operand> outputs) {
  const Operand& y = outputs.front();
  std::vector<double> bounds(values.size());
  for (size_t i = 0; i < bounds.size(); ++i)
    bounds[i] = after_storing(y.dtype, values[i], error(i / y.width, i % y.width, values[i]));
  return {{values, bounds}};
}

std::vector<Expected> with_bounds(const std::vector<Sums>& sums, TermError error, std::span<const Operand> outputs) {
  std::vector<Expected> all;
  for (const Sums& output : sums) {
    const DType dtype = outputs[all.size()].dtype;
    std::vector<double> bounds(output.values.size());
    for (size_t i = 0; i < bounds.size(); ++i)
      bounds[i] = after_storing(dtype, output.values[i], error.share * output.sizes[i] + error.vanished);
    all.push_back({output.values, bounds});
  }
  return all;
}

std::vector<Expected> with_bounds(const std::vector<std::vector<double>>& values, RelativeError error,
                                  std::span<const Operand> outputs) {
  std::vector<Expected> all;
  for (const std::vector<double>& output : values) {
    const bool are_indices = outputs[all.size()].dtype == DType::kI32;
    std::vector<double> bounds = output;
    for (double& bound : bounds) bound = are_indices ? 0 : error.share * std::abs(bound);
    all.push_back({output, bounds});
  }
  return all;
}

}  // namespace floorline
