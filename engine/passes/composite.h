#pragma once

#include <functional>
#include <optional>

#include "engine/graph/graph.h"

namespace floorline {

// What a composite op saves against its parts. Nothing, if it is not to be used.
using Saving = std::function<std::optional<double>(const Op&)>;

// Replaces runs of neighbouring nodes with the composite op that does the same, where that has a saving. Unlike fusion
// this does not always pay, so it comes after sizing. The composite node stands in the module of its largest part.
void form_composites(Graph& graph, const Saving& saving_us);

}  // namespace floorline
