#include "kernels/span_loss/span_loss.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {
namespace {

Spans spans_in(const ParsedShape& text) {
  const int sequences = text.sizes[0];
  return {text.rows(int64_t{sequences} * text.sizes[1], Spans::kEnds), ParsedShape::indices(sequences + 1),
          ParsedShape::indices(sequences), ParsedShape::indices(sequences, Spans::kEnds)};
}

std::string text_of_spans(const Spans& spans) {
  return sizes_text({spans.labels.rows, ceil_div(spans.logits.rows, spans.labels.rows)});
}

// A sequence in three has a spare token after its last, and some labels are ignored.
Fills seeded_spans(const Spans& spans, Random& random) {
  const int sequences = spans.labels.rows;
  const std::vector<int> starts =
      ragged_starts(spans.logits.rows, sequences, spans.logits.rows / sequences + 1, random);
  Fills fills{{&spans.starts, {.values = starts}}};
  for (int s = 0; s < sequences; ++s) {
    const int length = std::max(1, starts[s + 1] - starts[s] - (s % 3 == 2));
    fills[&spans.last_tokens].values.push_back(starts[s] + length - 1);
    for (int end = 0; end < Spans::kEnds; ++end)
      fills[&spans.labels].values.push_back(s % 4 == 1 + end ? Loss::kIgnoredLabel : random.below(length));
  }
  return fills;
}

}  // namespace

OutputSize SpanLoss::output_size() const { return OutputSize::fp32_scalar(); }

int64_t SpanLoss::flops(const PairCounter&) const { return 0; }

Bytes SpanLoss::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm SpanLoss::shape_form() { return {"BATCHxSEQ", "", {"8x128"}}; }

SpanLoss SpanLoss::from_shape(const ParsedShape& text) { return {spans_in(text), ParsedShape::fp32(1, 1)}; }

std::string SpanLoss::shape_text() const { return text_of_spans(spans); }

Fills SpanLoss::seeded_inputs(Random& random) const { return seeded_spans(spans, random); }

ElementError SpanLoss::error_bound() const {
  const double error = sum_error(spans.logits.rows) + sum_error(spans.labels.rows);
  return [error, largest = largest_magnitude(spans.logits)](int, int, double expected) {
    return error * (largest + expected);
  };
}

int64_t SpanLossGradient::flops(const PairCounter&) const { return 0; }

Bytes SpanLossGradient::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm SpanLossGradient::shape_form() { return {"BATCHxSEQ", "", {"8x128"}}; }

SpanLossGradient SpanLossGradient::from_shape(const ParsedShape& text) {
  return {spans_in(text), spans_in(text).logits};
}

std::string SpanLossGradient::shape_text() const { return text_of_spans(spans); }

Fills SpanLossGradient::seeded_inputs(Random& random) const { return seeded_spans(spans, random); }

TermError SpanLossGradient::error_bound() const { return {sum_error(dlogits.rows), FLT_MIN}; }

CheckHints SpanLossGradient::check_hints() const { return hints_for_slopes_of_a_mean(); }

}  // namespace floorline
