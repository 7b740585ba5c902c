#pragma once

#include "kernels/contract/declarations.h"
#include "kernels/contract/sums.h"
#include "kernels/loss/loss.h"

namespace floorline {

// Each token's logits for being the first and the last of an answer, and the right tokens.
struct Spans {
  static constexpr int kEnds = 2;

  Operand logits;       // [tokens, kEnds]
  Operand starts;       // [sequences + 1, 1], as for Attention
  Operand last_tokens;  // [sequences, 1]. Any later ones in a sequence take no part.
  Operand labels;       // [sequences, kEnds]: counted from the sequence's first token, or Loss::kIgnoredLabel

  constexpr int label(int sequence, int end) const { return labels.index(sequence * kEnds + end); }

  // What one sequence's cross-entropy counts for in the loss. Infinite if every label of that end is ignored.
  constexpr float share(int end) const {
    int counted = 0;
    for (int sequence = 0; sequence < labels.rows; ++sequence) counted += label(sequence, end) != Loss::kIgnoredLabel;
    return 1.0F / static_cast<float>(kEnds * counted);
  }
};

// y = the mean over both ends of the mean cross-entropy, each over a sequence's tokens. NaN if an end has no label.
struct SpanLoss {
  static constexpr std::string_view kName = "span_loss";

  Spans spans;
  Operand y;  // [1, 1], always fp32

  auto inputs() { return std::array{&spans.logits, &spans.starts, &spans.last_tokens, &spans.labels}; }
  auto outputs() { return std::array{&y}; }

  OutputSize output_size() const;
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static SpanLoss from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<SpanLoss> cpu_variants();
  static Variants<SpanLoss> cuda_variants();
};

std::vector<double> reference(const SpanLoss& op);

// Its gradient by the logits.
struct SpanLossGradient {
  static constexpr std::string_view kName = "span_loss_gradient";

  Spans spans;
  Operand dlogits;  // [tokens, kEnds]

  auto inputs() { return std::array{&spans.logits, &spans.starts, &spans.last_tokens, &spans.labels}; }
  auto outputs() { return std::array{&dlogits}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static SpanLossGradient from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  TermError error_bound() const;
  CheckHints check_hints() const;

  static Variants<SpanLossGradient> cpu_variants();
  static Variants<SpanLossGradient> cuda_variants();
};

std::vector<Sums> reference(const SpanLossGradient& op);

}  // namespace floorline
