#pragma once

#include <functional>

#include "engine/graph/graph.h"

namespace floorline {

// The operands of a node that its kernel can take in bf16 with no change to its results.
using NarrowableOperands = std::function<std::vector<Operand*>(size_t node)>;

// On the CPU, stores an activation in bf16 if all its readers would round it to that anyway. That halves its traffic,
// and changes no bit of any result.
void narrow_activations(Graph& graph, const NarrowableOperands& narrowable_of);

}  // namespace floorline
