#pragma once

#include "engine/graph/graph.h"

namespace floorline {

// Fuses neighbouring ops that one kernel can do. A fused node takes the scope of the op that does most of its
// work, or for equals their parent's, and covers what each of them covered. No output is fused away.
void fuse(Graph& graph);

// Only the fusions that leave in memory all that a gradient reads.
void fuse_keeping_inputs(Graph& graph);

}  // namespace floorline
