#pragma once

#include <cstddef>
#include <vector>

#include "engine/graph/graph.h"

namespace floorline {

// A result holds its memory from the node that writes it through the last that reads it. An output's last node, or a
// weight's gradient's, is one past the graph's.
struct Lifetime {
  int id = 0;
  size_t bytes = 0;
  size_t first_node = 0;
  size_t last_node = 0;
};

// Where a graph's inputs and results lie in one block of memory.
struct Placement {
  std::vector<size_t> offsets;  // By tensor id. Weights and unused tensors have none that means anything.
  std::vector<Value> state;     // It comes first, in the order declared, so that plans with the same state share it.
  std::vector<Value> inputs;    // They come next, so that one copy fills them, and are never overwritten.
  std::vector<Lifetime> results;
  size_t state_bytes = 0;
  size_t input_bytes = 0;
  size_t arena_bytes = 0;
};

// Tensors share memory when one is dead before the other is born. The graph must be sized.
Placement place_buffers(const Graph& graph);

}  // namespace floorline
