#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/loss/loss.h"

namespace floorline {

// The gradient of a Loss by its logits. A row whose label is ignored gets zeros.
struct LossGradient {
  static constexpr std::string_view kName = "loss_gradient";

  Operand logits;  // [rows, width], as is dlogits
  Operand labels;
  Operand dlogits;
  Criterion criterion = Criterion::kCrossEntropy;

  constexpr bool counts(int64_t row) const {
    return criterion != Criterion::kCrossEntropy || labels.index(row) != Loss::kIgnoredLabel;
  }

  auto inputs() { return std::array{&logits, &labels}; }
  auto outputs() { return std::array{&dlogits}; }

  static LossGradient of(const Loss& forward, const Operand& dlogits);

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LossGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;
  CheckHints check_hints() const;

  static Variants<LossGradient> cpu_variants();
  static Variants<LossGradient> cuda_variants();
};

std::vector<Sums> reference(const LossGradient& op);

}  // namespace floorline
