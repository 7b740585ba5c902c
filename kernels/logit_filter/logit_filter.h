#pragma once

#include "kernels/contract/declarations.h"

namespace floorline {

// transformers' sampling settings, in the order that they apply. Each is off by default.
struct Filters {
  static constexpr int kTopHTokens = 100;

  float temperature = 1;
  float top_h = 0;  // Of the kTopHTokens likeliest, the most that have at most this share of their entropy.
  int top_k = 0;
  float top_p = 1;
  float min_p = 0;      // Those that are at least this share as likely as the likeliest.
  float typical_p = 1;  // The fewest that reach this probability, by the nearness of their surprise to the entropy.
  float epsilon = 0;    // Those that are at least this likely.
  float eta = 0;        // The same, or less where the entropy is high.
  int least_kept = 1;   // By each but top_h.

  bool operator==(const Filters&) const = default;
};

// y = logits / temperature, with -infinity for NaN and for the tokens that a filter drops. Each filter works on the
// probabilities that those before it leave, and treats equals alike. Choose does top-k and top-p faster by itself, so
// this is for the other filters, and for beams.
struct LogitFilter {
  static constexpr std::string_view kName = "logit_filter";

  Operand logits;  // [rows, width]
  Operand y;       // [rows, width], fp32
  Filters filters;

  auto inputs() { return std::array{&logits}; }
  auto outputs() { return std::array{&y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LogitFilter from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;

  static Variants<LogitFilter> cpu_variants();
  static Variants<LogitFilter> cuda_variants();
};

std::vector<double> reference(const LogitFilter& op);

}  // namespace floorline
