#include "kernels/workbench/error_bounds.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "kernels/workbench/rounding.h"

namespace floorline {
namespace {

using namespace rounding;

double size_at(const Operand& operand, int row, int column) {
  return operand ? std::abs(value_at(operand, row, column)) : 0;
}

std::vector<double> row_lengths(const Operand& operand) {
  std::vector<double> lengths(operand.rows);
  const std::vector<double> values = values_of(operand);
  for (size_t i = 0; i < values.size(); ++i) lengths[i / operand.width] += values[i] * values[i];
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

// The error of an element before it is rounded to y's type.
using InnerError = std::function<double(int row, int column, double expected)>;

double no_error(int, int, double) { return 0; }

InnerError inner_error(const CacheWrite&) { return no_error; }
InnerError inner_error(const Choose&) { return no_error; }
InnerError inner_error(const Extend&) { return no_error; }
InnerError inner_error(const Gather&) { return no_error; }
InnerError inner_error(const MaxPool&) { return no_error; }

InnerError inner_error(const Add&) {
  return [](int, int, double expected) { return kFp32 * std::abs(expected); };
}

InnerError inner_error(const Activation& op) {
  return [&](int row, int column, double) {
    return kFormula * (1 + size_at(op.x, row, column) + size_at(op.bias, 0, column));
  };
}

struct RowStatistics {
  double mean = 0;
  double deviation = 0;  // With epsilon.
  double largest = 1;
};

std::vector<RowStatistics> statistics_of(const std::vector<double>& sums, int width, double epsilon) {
  std::vector<RowStatistics> rows;
  for (size_t first = 0; first < sums.size(); first += width) {
    const std::span values(&sums[first], width);
    RowStatistics& row = rows.emplace_back(std::accumulate(values.begin(), values.end(), 0.0) / width);
    double variance = 0;
    for (const double value : values) {
      variance += (value - row.mean) * (value - row.mean) / width;
      row.largest = std::max(row.largest, std::abs(value));
    }
    row.deviation = std::sqrt(variance + epsilon);
  }
  return rows;
}

// Subtracting the mean leaves an error in proportion to the values, which dividing by the deviation then magnifies.
InnerError norm_error(const std::vector<double>& sums, const Operand& gamma, const Operand& beta, double epsilon) {
  return [rows = statistics_of(sums, gamma.width, epsilon), &gamma, &beta](int row, int column, double) {
    return sum_error(gamma.width) * rows[row].largest / rows[row].deviation * size_at(gamma, 0, column) +
           kFormula * size_at(beta, 0, column);
  };
}

std::vector<double> sums_of(const LayerNorm& op) {
  return op.residual ? reference(Add{.a = op.x, .b = op.residual}) : values_of(op.x);
}

InnerError inner_error(const LayerNorm& op) { return norm_error(sums_of(op), op.gamma, op.beta, op.epsilon); }

InnerError inner_error(const Embedding& op) {
  Embedding only_sum = op;
  only_sum.gamma = {};
  if (op.gamma) return norm_error(reference(only_sum), op.gamma, op.beta, op.epsilon);
  return [&](int row, int column, double) {
    double sizes = 0;
    for (const Embedding::Lookup& lookup : op.lookups)
      if (lookup.table) sizes += lookup.scale * size_at(lookup.table, lookup.entry(row), column);
    return Embedding::kMaxLookups * kFp32 * sizes;
  };
}

constexpr double kSteepestFunction = 1.13;  // GELU, near 1.4.

double error_after(Function function, double argument, double error) {
  return function == Function::kIdentity ? error : kSteepestFunction * error + kFormula * (1 + argument);
}

// The lengths of the two rows bound the sum of the products' sizes. The product may be stored in y's type before the
// rest is applied, since cuBLASLt is free to run an epilogue as a kernel of its own.
InnerError inner_error(const Linear& op) {
  const double of_sum = sum_error(op.x.width) + (op.allow_tf32 ? 2 * kTf32 : 0);
  return [&op, of_sum, products = reference(Linear{.x = op.x, .weight = op.weight, .y = op.y}), x = row_lengths(op.x),
          weight = row_lengths(op.weight)](int row, int column, double) {
    const double added = size_at(op.bias, 0, column) + size_at(op.residual, row, column);
    const double argument = std::abs(products[row * op.y.width + column]) + added;
    const double error = of_sum * (x[row] * weight[column] + added) + rounding_of(op.y.dtype) * argument;
    return error_after(op.function, argument, error);
  };
}

// As for a linear layer, with the longest that a window can be.
InnerError inner_error(const Conv& op) {
  Conv only_sums = op;
  only_sums.function = Function::kIdentity;
  const double of_sum = sum_error(op.weight.width) + (op.allow_tf32 ? 2 * kTf32 : 0);
  return [&op, of_sum, sums = reference(only_sums), window = largest_of(op.x) * std::sqrt(op.weight.width),
          filters = row_lengths(op.weight)](int row, int column, double) {
    const double added = size_at(op.bias, 0, column % op.filters);
    const double argument = std::abs(sums[row * op.y.width + column]) + added;
    const double error = of_sum * (window * filters[column % op.filters] + added) + rounding_of(op.y.dtype) * argument;
    return error_after(op.function, argument, error);
  };
}

InnerError inner_error(const BatchNorm& op) {
  return [&](int, int column, double expected) {
    return kFormula * (std::abs(expected) + size_at(op.beta, 0, column % op.image.channels));
  };
}

InnerError inner_error(const Attention& op) {
  return [error = weight_error(op) * largest_of(op.v) * op.noise.of_row(0).scale](int, int, double) { return error; };
}

// As for attention, with weights that stay in fp32.
InnerError inner_error(const CachedAttention& op) {
  const double cached = largest_of(op.cache);
  const double largest_score = op.scale * op.head_size() * largest_of(op.q) * std::max(cached, largest_of(op.k));
  const double of_weights = 2 * sum_error(op.head_size()) * largest_score;
  const double error = (of_weights + 2 * sum_error(op.shape.context)) * std::max(cached, largest_of(op.v));
  return [error](int, int, double) { return error; };
}

// The exponent, which is no larger than -log(y), is rounded twice.
InnerError inner_error(const Softmax& op) {
  return [&](int, int, double expected) {
    if (op.log) return sum_error(op.y.width) + kFormula * std::abs(expected);
    return expected * (sum_error(op.y.width) - 3 * kFp32 * std::log(std::max<double>(expected, FLT_MIN)));
  };
}

InnerError inner_error(const Loss& op) {
  const double error = sum_error(op.logits.width) + sum_error(op.logits.rows);
  return [error, largest = largest_of(op.logits)](int, int, double expected) { return error * (largest + expected); };
}

InnerError inner_error(const SpanLoss& op) {
  const double error = sum_error(op.spans.logits.rows) + sum_error(op.spans.labels.rows);
  return [error, largest = largest_of(op.spans.logits)](int, int, double expected) {
    return error * (largest + expected);
  };
}

InnerError inner_error(const Normalize& op) {
  return [&](int, int, double expected) { return sum_error(op.x.width) * std::abs(expected); };
}

// Only the division by the root of the length can leave more than the largest value.
InnerError inner_error(const Pool& op) {
  return [&op, largest = largest_of(op.x)](int row, int column, double) {
    const int length = op.starts.index(row + 1) - op.starts.index(row);
    const Pooling mode = op.modes[column / op.x.width];
    if (mode == Pooling::kFirst || mode == Pooling::kLast || mode == Pooling::kMax) return 0.0;
    return sum_error(length) * largest * (mode == Pooling::kMeanSqrtLength ? std::sqrt(length) : 1);
  };
}

double formula_error(int, int, double expected) { return kFormula * std::abs(expected); }

InnerError inner_error(const Dropout&) { return formula_error; }
InnerError inner_error(const LogitFilter&) { return formula_error; }
InnerError inner_error(const LogitRules&) { return formula_error; }

template <typename Typed>
  requires Merged<Typed> || Gradient<Typed> || std::same_as<Typed, BeamStep>
InnerError inner_error(const Typed&) {
  throw std::logic_error("a merged op's bounds are those of its parts, and one with several outputs has its own");
}

// An error reaches an element by itself, through the mean, and through the deviation.
InnerError gain_of_norm(const LayerNorm& op) {
  const std::vector<double> sums = sums_of(op);
  return [&op, sums, rows = statistics_of(sums, op.y.width, op.epsilon)](int row, int column, double) {
    const double standardized = (sums[row * op.y.width + column] - rows[row].mean) / rows[row].deviation;
    return (2 + std::abs(standardized)) * size_at(op.gamma, 0, column) / rows[row].deviation;
  };
}

// By how much an op magnifies errors in its x. In a product they are independent, and so add as squares.
InnerError gain_of(const Op& op) {
  const auto of_product = [](const Operand& weight) {
    return [lengths = row_lengths(weight)](int, int column, double) {
      return kSteepestFunction * lengths[column % lengths.size()];
    };
  };
  if (const auto* linear = std::get_if<Linear>(&op)) return of_product(linear->weight);
  if (const auto* conv = std::get_if<Conv>(&op)) return of_product(conv->weight);
  if (const auto* norm = std::get_if<LayerNorm>(&op)) return gain_of_norm(*norm);
  if (const auto* softmax = std::get_if<Softmax>(&op))
    return [log = softmax->log](int, int, double expected) { return log ? 2 : 2 * expected; };
  return [](int, int, double) { return 1; };
}

}  // namespace

std::vector<double> error_bounds(const Op& op, std::span<const double> expected, double x_error) {
  const InnerError inner = std::visit([](const auto& typed) { return inner_error(typed); }, op);
  const InnerError gain = x_error > 0 ? gain_of(op) : no_error;
  const Operand y = outputs(op).front();
  std::vector<double> bounds(expected.size());
  for (size_t i = 0; i < bounds.size(); ++i) {
    const int row = i / y.width, column = i % y.width;
    const double error = inner(row, column, expected[i]) + x_error * gain(row, column, expected[i]);
    bounds[i] = after_storing(y.dtype, expected[i], error);
  }
  return bounds;
}

}  // namespace floorline
