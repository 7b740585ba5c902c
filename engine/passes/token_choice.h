#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/passes/decoding.h"
#include "engine/passes/size.h"

namespace floorline {

struct TokenChoiceSettings {
  const Sampling& sampling;
  const Decoding& decoding;
  const Capacity& capacity;
};

// The end of a pass that generates, and the state that the rest of it reads.
struct TokenChoice {
  Value chosen;
  Value positions;
  Value owners;  // With beams.
  std::vector<Node> nodes;
};

// Declares the state, and makes the steps from the graph's first output to the next tokens. Plain decoding has one.
TokenChoice declare_token_choice(Graph& graph, const TokenChoiceSettings& settings);

}  // namespace floorline
