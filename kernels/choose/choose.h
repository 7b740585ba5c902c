#pragma once

#include <climits>

#include "kernels/contract/declarations.h"

namespace floorline {

// How to choose a token. As in transformers: divide by the temperature, keep the top_k largest (and any equal to the
// last of them), keep the fewest of those whose probabilities reach top_p, and draw from what is left.
// Where top_p falls among equals, it keeps the first of them. A logit that is NaN counts as -infinity.
struct Sampling {
  float temperature = 0;  // 0 takes the largest logit, and of equals the first.
  int top_k = 0;          // 0 keeps all.
  float top_p = 1;

  constexpr bool is_greedy() const { return temperature == 0; }
  bool operator==(const Sampling&) const = default;
};

// Chooses each sequence's next token, and adds 1 to its position. A draw depends only on the sequence's own logits,
// seed and position, so not on the batch that it is in. The choice is within the width whatever the logits hold,
// since the next step looks it up.
struct Choose {
  static constexpr std::string_view kName = "choose";
  static constexpr int kEndless = INT_MAX;

  Operand logits;     // [sequences, width]
  Operand seeds;      // [sequences, 1]
  Operand positions;  // [sequences, 1]; read, and updated in place
  Operand y;          // [sequences, 1], indices
  Sampling sampling;
  int last_position = kEndless;  // Where a position stays, in a batch whose texts stop at different steps.

  auto inputs() { return std::array{&logits, &seeds, &positions}; }
  auto outputs() { return std::array{&y}; }
  Operand updated_input() const { return positions; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static Choose from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError update_error() const;

  static Variants<Choose> cpu_variants();
  static Variants<Choose> cuda_variants();
};

std::vector<double> reference(const Choose& op);
std::vector<double> reference_update(const Choose& op);

// The chance of each token being chosen, found by sorting.
std::vector<double> reference_probabilities(std::vector<double> logits, const Sampling& sampling);

}  // namespace floorline
