#include "kernels/workbench/expected.h"

#include <algorithm>
#include <cmath>

#include "kernels/contract/concept.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {
namespace {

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

template <typename Typed>
std::vector<Expected> expected_of(const Typed& op) {
  return with_bounds(reference(op), op.error_bound(), outputs(Op(op)));
}

// `x_error` is how far the part's x may be from the one that it has here.
template <typename Part>
Expected expected_of_part(const Part& part, double x_error) {
  const ElementError own = part.error_bound(), gain = x_error > 0 ? part.error_gain() : no_error;
  const auto error = [&](int row, int column, double expected) {
    return own(row, column, expected) + x_error * gain(row, column, expected);
  };
  return with_bounds(reference(part), error, {&part.y, 1}).front();
}

template <Composite Typed>
std::vector<Expected> expected_of(const Typed& op) {
  std::vector<Expected> results;  // The last part's first, as the op's outputs are.
  std::vector<std::byte> memory;
  const auto add = [&](auto part) {
    const double x_error = results.empty() ? 0 : hand_on(results.front(), part.x, memory);
    results.insert(results.begin(), expected_of_part(part, x_error));
  };
  Typed whole = op;
  std::apply([&](const auto&... parts) { (add(parts), ...); }, whole.parts());
  results.resize(whole.outputs().size());
  return results;
}

}  // namespace

std::vector<Expected> expected_outputs(const Op& op) {
  return std::visit([](const auto& typed) { return expected_of(typed); }, op);
}

Expected expected_update(const Op& op) {
  Expected update;
  std::visit(
      [&]<typename Typed>(const Typed& typed) {
        if constexpr (UpdatesInput<Typed>) {
          update.values = update.bounds = reference_update(typed);
          const ElementError error = typed.update_error();
          const int width = typed.updated_input().width;
          for (size_t i = 0; i < update.values.size(); ++i)
            update.bounds[i] = error(i / width, i % width, update.values[i]);
        }
      },
      op);
  return update;
}

}  // namespace floorline
