#pragma once

#include <span>

#include "engine/answer/sequence.h"

namespace floorline {

// The likeliest span of at most 15 tokens: for a text within the row's window of the context, and else anywhere.
Extract best_span(const Sequence& sequence, const TextRow* row, std::span<const float> start_logits,
                  std::span<const float> end_logits);

}  // namespace floorline
