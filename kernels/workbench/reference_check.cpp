#include "kernels/workbench/reference_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "kernels/contract/check_hints.h"

namespace floorline {
namespace {

constexpr int kDistinctRows = 37;  // A prime, so that no tile is a multiple of it.

// Returns the op on the rows that the rest now repeat.
Op repeat_first_rows(const SeededOp& seeded) {
  Op op = seeded.op();
  const auto shorten = [](Operand& operand) { operand.rows = std::min(operand.rows, kDistinctRows); };
  const std::vector<Operand*> slots = inputs(op);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (seeded.inputs()[i].is_weight) continue;
    auto* const data = static_cast<std::byte*>(slots[i]->data);
    const size_t bytes = slots[i]->stride * size_of(slots[i]->dtype);
    for (int row = kDistinctRows; row < slots[i]->rows; ++row)
      std::memcpy(data + row * bytes, data + row % kDistinctRows * bytes, bytes);
    shorten(*slots[i]);
  }
  for_each_part(op, [&](auto& part) {
    shorten(*part.inputs().front());
    shorten(*part.outputs().front());
  });
  return op;
}

// NaN or an infinity passes only where the reference gives it too.
void compare_row(const std::vector<float>& found, int row, const Expected& expected, std::string_view verb,
                 Verdict& verdict) {
  const size_t first = row * found.size() % expected.values.size();
  for (size_t i = 0; i < found.size(); ++i) {
    const double right = expected.values[first + i], bound = expected.bounds[first + i];
    if ((std::isnan(right) && std::isnan(found[i])) || found[i] == right) continue;
    const double error = std::abs(found[i] - right);
    if (!(error <= bound && std::isfinite(error)) && !verdict.fault)
      verdict.fault =
          fmt::format("it {} {} at row {}, column {}, where the reference has {:.7g} ± {:.1e}{}", verb,
                      std::isnan(found[i]) ? "NaN" : fmt::format("{:.7g}", found[i]), row, i, right, bound,
                      std::isnan(found[i]) ? " (outputs, the workspace and rows' padding start as NaN)" : "");
    if (!std::isfinite(error)) verdict.error.reset();
    if (verdict.error) verdict.error = std::max(*verdict.error, error);
    if (bound > 0) verdict.share_of_bound = std::max(verdict.share_of_bound, error / bound);
  }
}

// Where the expected rows repeat, a row with the very bits of its first twin has that one's errors.
void compare(Harness& harness, const Operand& operand, const Expected& expected, std::string_view verb,
             Verdict& verdict) {
  const int period = static_cast<int>(expected.values.size() / operand.width);
  std::vector<std::vector<std::byte>> twins;
  std::vector<float> found(operand.width);
  harness.for_each_row(operand, [&](int row, std::span<const std::byte> stored) {
    if (row >= period && std::memcmp(stored.data(), twins[row % period].data(), stored.size()) == 0) return;
    if (row < period && period < operand.rows) twins.emplace_back(stored.begin(), stored.end());
    convert_to_float(operand.dtype, stored.data(), found.data(), found.size());
    compare_row(found, row, expected, verb, verdict);
  });
}

}  // namespace

const SeededOp& ReferenceCheck::seeded_for(Layout weight_layout) {
  const auto [entry, is_new] =
      seeded_.try_emplace(weight_layout, shapes_, weight_layout, SeededOp::kAllElements, draw_);
  const SeededOp& seeded = entry->second;
  if (!is_new) return seeded;
  if (adjust_) adjust_(seeded.op());
  const Op checked = !adjust_ && check_hints(shapes_).repeats_rows ? repeat_first_rows(seeded) : seeded.op();
  if (outputs_.empty()) {
    outputs_ = expected_outputs(checked);
    update_ = expected_update(checked);
  }
  return seeded;
}

Verdict ReferenceCheck::run(const Kernel& kernel, const Device& device, KernelOptions options) {
  Harness harness(seeded_for(kernel.weight_layout), kernel, device);
  return run(harness, options);
}

Verdict ReferenceCheck::run(Harness& harness, KernelOptions options) {
  try {
    harness.run(options);
  } catch (const Error& error) {
    return {.fault = error.what()};
  }

  Verdict verdict{.error = 0};
  const std::vector<Operand> results = outputs(harness.op());
  for (size_t i = 0; i < results.size(); ++i)
    compare(harness, results[i], outputs_[i], i == 0 ? "gives" : "also stores", verdict);
  if (const Operand updated = updated_input(harness.op()))
    compare(harness, updated, update_, "updates its input to", verdict);
  if (!harness.guards_intact()) {
    verdict.fault = "it writes outside its output or its workspace";
  } else if (!harness.inputs_intact()) {
    verdict.fault = "it changes its inputs";
  } else {
    verdict.has_wrong_value = verdict.fault.has_value();
  }
  return verdict;
}

}  // namespace floorline
