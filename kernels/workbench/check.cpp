#include "kernels/workbench/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "base/error.h"
#include "kernels/workbench/rounding.h"
#include "kernels/workbench/trial.h"

namespace floorline {
namespace {

// The kernels run at the op's full size, since a library chooses its method by it. The host's work is bounded by these.
constexpr int64_t kBlockElements = 1 << 16;
constexpr int kSampledRows = 61;
constexpr int kTableEntries = 251;

Op with_short_tables(Op op) {
  if (auto* embedding = std::get_if<Embedding>(&op))
    for (Embedding::Lookup& lookup : embedding->lookups) lookup.table.rows = std::min(lookup.table.rows, kTableEntries);
  return op;
}

// Evenly spread, from the first to the last.
std::vector<int> sample_of(int rows) {
  const int count = std::min(rows, kSampledRows);
  std::vector<int> sample(count);
  for (int i = 1; i < count; ++i) sample[i] = int64_t{i} * (rows - 1) / (count - 1);
  return sample;
}

// The rows of its cache that an op writes, given its inputs in host memory.
std::vector<int> written_rows(const CacheWrite& op) {
  std::vector<int> rows;
  for (int sequence = 0; sequence < op.sequences(); ++sequence)
    for (int head = 0; head < op.shape.heads; ++head)
      for (const int64_t first : {op.shape.first_key(sequence, head), op.shape.first_value(sequence, head)})
        for (int position = 0; position < op.cached_length(sequence); ++position) rows.push_back(first + position);
  return rows;
}

std::vector<int> written_rows(const CachedAttention& op) {
  std::vector<int> rows;
  for (int number = 0; op.k && number < op.all_heads(); ++number) {
    const CachedAttention::Head head = op.head(number);
    for (const int64_t first : {head.first_key, head.first_value}) rows.push_back(first + head.position);
  }
  return rows;
}

// Some of the rows that a kernel has written to an operand.
struct Sample {
  std::vector<int> rows;
  std::vector<float> values;
};

// `CacheOp` is the op for which the operand is a cache, of which only some rows are written.
template <typename CacheOp>
std::vector<int> rows_to_compare(const Op& op, const Operand& operand) {
  const auto* with_cache = std::get_if<CacheOp>(&op);
  if (!with_cache) return sample_of(operand.rows);
  const std::vector<int> written = written_rows(*with_cache);
  std::vector<int> rows = sample_of(static_cast<int>(written.size()));
  for (int& row : rows) row = written[row];
  return rows;
}

struct Results {
  std::vector<Sample> outputs;
  Sample updated;
};

Results results_of(Trial& trial, const Op& seeded) {
  const auto sample = [&](const Operand& operand, std::vector<int> rows) {
    Sample taken{std::move(rows)};
    for (const int row : taken.rows) std::ranges::copy(trial.read(operand, row, 1), std::back_inserter(taken.values));
    return taken;
  };
  const Operand updated = updated_input(trial.op());
  Results results{.updated = sample(updated, rows_to_compare<CachedAttention>(seeded, updated))};
  for (const Operand& y : outputs(trial.op()))
    results.outputs.push_back(sample(y, rows_to_compare<CacheWrite>(seeded, y)));
  return results;
}

// Two right answers differ by a few roundings: of the result, and of what a variant keeps in that type on the way.
// In fp32 the order of long sums matters more. Its tolerance still tells the two GELUs apart, and fp32 from tf32.
float tolerance_for(const Op& op) {
  if (const std::vector<Op> parts = parts_of(op); !parts.empty()) return tolerance_for(parts.front());
  // A weight's gradient is fp32, but tensor cores sum its 16-bit factors less exactly than that.
  const auto* gradient = std::get_if<LinearWeightGradient>(&op);
  const DType result = gradient ? gradient->x.dtype : outputs(op).front().dtype;
  if (result == DType::kI32 || std::holds_alternative<CacheWrite>(op)) return 0;  // Nothing is rounded.
  if (result == DType::kBF16) return 0x1p-5F;
  if (allows_tf32(op) && result == DType::kF32) return 0x1p-7F;
  return result == DType::kF16 ? 0x1p-8F : 0x1p-14F;
}

// What the order of a GEMM's fp32 sum may change, as a share of the result's size. Each addition errs by up to u times
// the partial sum. Those errors are independent only until the seeded terms repeat, so K terms with a period of P err
// as √P of them do, K / P times over. The partial sums average half the result, and an error is even in ±u, so the
// standard deviation is at most u K / √(12 P) for each kernel. This is five deviations of the difference between two.
float order_tolerance_for(const SeededOp& seeded) {
  const auto of_sum = [](double terms, double period) {
    return static_cast<float>(2 * rounding::kFp32 * terms / std::sqrt(std::min(terms, period)));
  };
  const Op& op = seeded.op();
  if (const auto* linear = std::get_if<Linear>(&op)) return of_sum(linear->x.width, INFINITY);
  if (const auto* gradient = std::get_if<LinearInputGradient>(&op)) return of_sum(gradient->dy.width, INFINITY);
  const auto* gradient = std::get_if<LinearWeightGradient>(&op);
  return gradient ? of_sum(gradient->x.rows, std::lcm(seeded.inputs()[0].period, seeded.inputs()[1].period)) : 0;
}

// An error is measured against this where the value itself is smaller.
float typical_size_of(const Op& op, const Sample& expected) {
  if (const auto* softmax = std::get_if<Softmax>(&op)) return softmax->log ? 1.0F : 1.0F / softmax->y.width;
  float largest = 0, squares = 0;
  for (const float value : expected.values) {
    largest = std::max(largest, std::abs(value));
    squares += value * value;
  }
  // A mean's slopes shrink with the number of rows, though fp16 rounds no finer below its least normal number.
  if (std::holds_alternative<LossGradient>(op) || std::holds_alternative<SpanLossGradient>(op))
    return std::max(largest, 0x1p-14F);
  // Seeded rows repeat, so a sum over all of them grows faster than one of independent terms.
  if (std::holds_alternative<LinearWeightGradient>(op))
    return std::max(1.0F, std::sqrt(squares / expected.values.size()));
  return 1;
}

// `verb` says what the kernels did with the values.
std::optional<std::string> find_difference(const Sample& found, const Sample& expected, float tolerance,
                                           float typical_size, std::string_view verb, std::string_view judge) {
  for (size_t i = 0; i < found.values.size(); ++i) {
    const float value = found.values[i], right = expected.values[i];
    if (std::isinf(right) ? value == right : std::abs(value - right) <= tolerance * (typical_size + std::abs(right)))
      continue;
    const size_t width = found.values.size() / found.rows.size();
    return fmt::format("it {0} {1} at row {2}, column {3}, where \"{4}\" {0} {5}", verb, value, found.rows[i / width],
                       i % width, judge, right);
  }
  return std::nullopt;
}

std::optional<std::string> find_difference(const SeededOp& seeded, const Results& found, const Results& expected,
                                           std::string_view judge) {
  const Op& op = seeded.op();
  const float tolerance = std::max(tolerance_for(op), order_tolerance_for(seeded));
  for (size_t i = 0; i < found.outputs.size(); ++i)
    if (auto difference = find_difference(found.outputs[i], expected.outputs[i], tolerance,
                                          typical_size_of(op, expected.outputs[i]), "gives", judge))
      return difference;
  return find_difference(found.updated, expected.updated, 0, 0, "updates its input to", judge);
}

}  // namespace

std::optional<std::string> find_fault(const Op& op, const Kernel& kernel, const Device& device) {
  const Op shapes = with_short_tables(op);

  Results found;
  {
    const SeededOp seeded(shapes, kernel.weight_layout, kBlockElements);
    Trial trial(seeded, kernel, device);
    try {
      trial.run();
    } catch (const Error& error) {
      return error.what();
    }
    if (!trial.guards_intact()) return "it writes outside its output or its workspace";
    found = results_of(trial, seeded.op());
  }

  const Kernel plainest = kernels_for(op, device.info().kind).back();
  const SeededOp seeded(shapes, plainest.weight_layout, kBlockElements);
  Trial trial(seeded, plainest, device);
  trial.run();
  return find_difference(seeded, found, results_of(trial, seeded.op()), plainest.name);
}

}  // namespace floorline
