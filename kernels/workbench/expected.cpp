#include "kernels/workbench/expected.h"

#include <algorithm>
#include <cmath>

#include "kernels/workbench/error_bounds.h"
#include "kernels/workbench/rounding.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {
namespace {

Expected exact_but_for_pow(const std::vector<double>& values, const Operand& output) {
  Expected expected{values, values};
  for (double& bound : expected.bounds) bound = output.dtype == DType::kI32 ? 0 : 2 * rounding::kFp32 * std::abs(bound);
  return expected;
}

std::vector<Expected> expected_of_plain_op(const Op& op, double x_error) {
  std::vector<Expected> expected;
  std::visit(
      [&]<typename Typed>(const Typed& typed) {
        if constexpr (Gradient<Typed>) {
          for (const Sums& sums : reference(typed))
            expected.push_back({sums.values, gradient_bounds(op, outputs(op)[expected.size()].dtype, sums)});
        } else if constexpr (std::is_same_v<Typed, BeamStep>) {
          for (const std::vector<double>& values : reference(typed))
            expected.push_back(exact_but_for_pow(values, outputs(op)[expected.size()]));
        } else if constexpr (!Merged<Typed>) {
          const std::vector<double> values = reference(typed);
          expected.push_back({values, error_bounds(op, values, x_error)});
        }
      },
      op);
  return expected;
}

// Stores a part's result as the next one's x, and returns how far a kernel's may be from that.
double hand_on(const Expected& result, Operand& x, std::vector<std::byte>& memory) {
  memory.resize(x.aligned_bytes());
  x.data = memory.data();
  double error = 0;
  for (size_t i = 0; i < result.values.size(); ++i) {
    set_value(x, i / x.width, i % x.width, result.values[i]);
    error = std::max(error, result.bounds[i] + std::abs(value_at(x, i / x.width, i % x.width) - result.values[i]));
  }
  return error;
}

}  // namespace

std::vector<Expected> expected_outputs(const Op& op) {
  std::vector<Op> parts = parts_of(op);
  if (parts.empty()) return expected_of_plain_op(op, 0);

  std::vector<Expected> results;  // The last part's first, as a merged op's outputs are.
  std::vector<std::byte> memory;
  for (Op& part : parts) {
    const double x_error = results.empty() ? 0 : hand_on(results.front(), *inputs(part).front(), memory);
    results.insert(results.begin(), expected_of_plain_op(part, x_error).front());
  }
  results.resize(outputs(op).size());
  return results;
}

Expected expected_update(const Op& op) {
  std::vector<double> values = values_of(updated_input(op));
  if (const auto* choose = std::get_if<Choose>(&op))
    for (double& position : values) position += position < choose->last_position;
  if (const auto* attention = std::get_if<CachedAttention>(&op); attention && attention->k) {
    const int size = attention->head_size();
    for (int sequence = 0; sequence < attention->y.rows; ++sequence) {
      for (int column = 0; column < attention->y.width; ++column) {
        const int64_t key = attention->shape.first_key(sequence, column / size) + attention->positions.index(sequence);
        values[key * size + column % size] = value_at(attention->k, sequence, column);
        values[(key + attention->shape.context) * size + column % size] = value_at(attention->v, sequence, column);
      }
    }
  }
  return {values, std::vector<double>(values.size())};
}

}  // namespace floorline
