#pragma once

#include <functional>
#include <optional>

#include "kernels/image.h"
#include "kernels/operand.h"

namespace floorline {

// What output_size() returns, for an op that models are written with. A graph knows no batch, so rows are not counted.
struct OutputSize {
  enum class Rows { kAsInput, kOnePerSequence, kOne };

  Rows rows = Rows::kAsInput;
  Operand input;
  int width = 0;
  bool is_fp32 = false;        // At every precision.
  bool keeps_image = false;    // Each row is an image if the input's is.
  std::optional<Image> image;  // Or else it is this one.

  static OutputSize like(const Operand& x) { return {.input = x, .width = x.width, .keeps_image = true}; }
  static OutputSize rows_of(const Operand& x, int width) { return {.input = x, .width = width}; }
  static OutputSize images(const Image& image) {
    return {.rows = Rows::kOnePerSequence, .width = image.size(), .image = image};
  }
  static OutputSize fp32_scalar() { return {.rows = Rows::kOne, .width = 1, .is_fp32 = true}; }
};

// What a plan passes to fit(), if an op has settings that follow from the plan's capacity.
struct PlanSizes {
  std::function<int(const Operand& tokens)> longest;    // Of the sequences that they form.
  std::function<bool(const Operand& tokens)> is_dense;  // Every sequence is that long, with no token hidden.
  std::function<int(const Operand& cache)> context;     // The positions that each sequence has in a KV cache.
};

}  // namespace floorline
