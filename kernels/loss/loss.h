#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

enum class Criterion {
  kCrossEntropy,        // Labels are [rows, 1] classes. The mean over rows that count, and NaN if none does.
  kSquaredError,        // Labels are [rows, width] fp32. The mean over all elements.
  kBinaryCrossEntropy,  // The same, of sigmoid(logits).
};

// y = the criterion's mean, as in PyTorch.
struct Loss {
  static constexpr std::string_view kName = "loss";
  static constexpr int kIgnoredLabel = -100;

  Operand logits;  // [rows, width]
  Operand labels;
  Operand y;  // [1, 1], always fp32
  Criterion criterion = Criterion::kCrossEntropy;

  auto inputs() { return std::array{&logits, &labels}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Loss from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<Loss> cpu_variants();
  static Variants<Loss> cuda_variants();
};

std::vector<double> reference(const Loss& op);

// These serve losses' gradients too.
Fill seeded_labels(Criterion criterion, const Operand& logits, Random& random);  // A class in three is ignored.
CheckHints hints_for_slopes_of_a_mean();

}  // namespace floorline
