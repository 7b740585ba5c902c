#pragma once

#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/result/comparison.h"
#include "engine/runtime/batch.h"

namespace floorline {

// Between two sides' files of fp32 tensors, over unmasked positions. NaN on either side makes both NaN.
struct Difference {
  double max_abs = 0;
  double relative = 0;  // The largest of the tensors' ‖ours − theirs‖ / ‖theirs‖.

  bool is_within(double bound) const { return relative <= bound; }
};

double error_bound(Precision precision, bool of_gradients = false);

struct OutputsCompared {
  Difference difference;
  std::optional<int64_t> other_tokens;  // In a generation, how many of theirs are not ours.
};

// Throws unless both have the same tensors in the same shapes. Some gradients are zero but for rounding, so a
// gradient's error is relative to at least 1% of the largest one's norm.
OutputsCompared compare_outputs(const std::filesystem::path& ours, const std::filesystem::path& theirs,
                                const Batch& batch);

inline std::optional<double> if_finite(double error) {
  return std::isfinite(error) ? std::optional(error) : std::nullopt;
}

// Of the modules that both files have, the first in `order` that is not within the bound.
std::optional<DifferingLayer> find_differing_layer(const std::filesystem::path& ours,
                                                   const std::filesystem::path& theirs,
                                                   const std::vector<std::string>& order, const Batch& batch,
                                                   double bound);

}  // namespace floorline
