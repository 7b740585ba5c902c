#include "kernels/workbench/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "base/error.h"
#include "kernels/contract/check_hints.h"
#include "kernels/contract/error_bound.h"
#include "kernels/workbench/harness.h"

namespace floorline {
namespace {

// The kernels run at the op's full size, since a library chooses its method by it. The host's work is bounded by these.
constexpr int64_t kBlockElements = 1 << 16;
constexpr int kSampledRows = 61;
constexpr int kTableEntries = 251;

Op with_short_tables(Op op) {
  if (auto* embedding = std::get_if<Embedding>(&op)) embedding->shorten_tables(kTableEntries);
  return op;
}

// Evenly spread, from the first to the last.
std::vector<int> sample_of(int rows) {
  const int count = std::min(rows, kSampledRows);
  std::vector<int> sample(count);
  for (int i = 1; i < count; ++i) sample[i] = int64_t{i} * (rows - 1) / (count - 1);
  return sample;
}

// Some of the rows that a kernel has written to an operand.
struct Sample {
  std::vector<int> rows;
  std::vector<float> values;
};

std::vector<int> rows_to_compare(const Operand& operand, const std::function<std::vector<int>()>& written_rows) {
  if (!written_rows) return sample_of(operand.rows);
  const std::vector<int> written = written_rows();
  std::vector<int> rows = sample_of(static_cast<int>(written.size()));
  for (int& row : rows) row = written[row];
  return rows;
}

struct Results {
  std::vector<Sample> outputs;
  Sample updated;
};

Results results_of(Harness& harness, const Op& seeded) {
  const auto sample = [&](const Operand& operand, std::vector<int> rows) {
    Sample taken{std::move(rows)};
    for (const int row : taken.rows) std::ranges::copy(harness.read(operand, row, 1), std::back_inserter(taken.values));
    return taken;
  };
  const CheckHints hints = check_hints(seeded);
  const Operand updated = updated_input(harness.op());
  Results results{.updated = sample(updated, rows_to_compare(updated, hints.updated_rows))};
  for (const Operand& y : outputs(harness.op()))
    results.outputs.push_back(sample(y, rows_to_compare(y, hints.written_rows)));
  return results;
}

// Two right answers differ by a few roundings: of the result, and of what a variant keeps in that type on the way.
// In fp32 the order of long sums matters more. Its tolerance still tells the two GELUs apart, and fp32 from tf32.
float tolerance_for(const Op& op) {
  if (const std::vector<Op> parts = parts_of(op); !parts.empty()) return tolerance_for(parts.front());
  const CheckHints hints = check_hints(op);
  const DType result = hints.rounds_as.value_or(outputs(op).front().dtype);
  if (result == DType::kI32 || hints.only_copies) return 0;  // Nothing is rounded.
  if (result == DType::kBF16) return 0x1p-5F;
  if (allows_tf32(op) && result == DType::kF32) return 0x1p-7F;
  return result == DType::kF16 ? 0x1p-8F : 0x1p-14F;
}

// What the order of a GEMM's fp32 sum may change, as a share of the result's size. Each addition errs by up to u times
// the partial sum. Those errors are independent only until the seeded terms repeat, so K terms with a period of P err
// as √P of them do, K / P times over. The partial sums average half the result, and an error is even in ±u, so the
// standard deviation is at most u K / √(12 P) for each kernel. This is five deviations of the difference between two.
float order_tolerance_for(const SeededOp& seeded, const CheckHints& hints) {
  if (hints.gemm_depth == 0) return 0;
  const double terms = hints.gemm_depth;
  const double period = hints.sums_over_rows ? std::lcm(seeded.inputs()[0].period, seeded.inputs()[1].period) : terms;
  return static_cast<float>(2 * kFp32Rounding * terms / std::sqrt(std::min(terms, period)));
}

// `verb` says what the kernels did with the values.
std::optional<std::string> find_difference(const Sample& found, const Sample& expected, float tolerance,
                                           float typical_size, std::string_view verb, std::string_view plainest) {
  for (size_t i = 0; i < found.values.size(); ++i) {
    const float value = found.values[i], right = expected.values[i];
    if (std::isinf(right) ? value == right : std::abs(value - right) <= tolerance * (typical_size + std::abs(right)))
      continue;
    const size_t width = found.values.size() / found.rows.size();
    return fmt::format("it {0} {1} at row {2}, column {3}, where \"{4}\" {0} {5}", verb, value, found.rows[i / width],
                       i % width, plainest, right);
  }
  return std::nullopt;
}

std::optional<std::string> find_difference(const SeededOp& seeded, const Results& found, const Results& expected,
                                           std::string_view plainest) {
  const CheckHints hints = check_hints(seeded.op());
  const float tolerance = std::max(tolerance_for(seeded.op()), order_tolerance_for(seeded, hints));
  for (size_t i = 0; i < found.outputs.size(); ++i) {
    const float typical_size = hints.typical_size ? hints.typical_size(expected.outputs[i].values) : 1;
    if (auto difference =
            find_difference(found.outputs[i], expected.outputs[i], tolerance, typical_size, "gives", plainest))
      return difference;
  }
  return find_difference(found.updated, expected.updated, hints.rounds_update ? tolerance : 0, 1,
                         "updates its input to", plainest);
}

}  // namespace

std::optional<std::string> find_fault(const Op& op, const Kernel& kernel, const Device& device) {
  const Op shapes = with_short_tables(op);

  Results found;
  {
    const SeededOp seeded(shapes, kernel.weight_layout, kBlockElements);
    Harness harness(seeded, kernel, device);
    try {
      harness.run();
    } catch (const Error& error) {
      return error.what();
    }
    if (!harness.guards_intact()) return "it writes outside its output or its workspace";
    found = results_of(harness, seeded.op());
  }

  const Kernel plainest = kernels_for(op, device.info().kind).back();
  const SeededOp seeded(shapes, plainest.weight_layout, kBlockElements);
  Harness harness(seeded, plainest, device);
  harness.run();
  return find_difference(seeded, found, results_of(harness, seeded.op()), plainest.name);
}

}  // namespace floorline
