#pragma once

#include "engine/graph/graph.h"
#include "kernels/precision.h"

namespace floorline {

// How many tokens there are in the sequences of an encoder, or of a decoder.
struct TokenCount {
  int tokens = 0;
  int longest = 0;
  bool is_dense = false;

  bool operator==(const TokenCount&) const = default;
};

// The most that a plan can take. The sequences' true lengths are data.
struct Capacity {
  int sequences = 0;
  int tokens = 0;
  int longest = 0;
  int context = 0;        // The positions that each sequence has in the KV cache.
  bool is_dense = false;  // It takes only batches that fill it, with no token hidden.
  TokenCount decoder;     // If the others are an encoder's.
  int beams = 1;          // For each sequence.

  TokenCount side(bool of_decoder) const { return of_decoder ? decoder : TokenCount{tokens, longest, is_dense}; }

  bool operator==(const Capacity&) const = default;
};

// Gives every operand its type, rows and stride, and every op the settings that follow from those.
void assign_sizes(Graph& graph, const Capacity& capacity, Precision precision, DeviceKind device);

// As PyTorch would have it. Sequences of different lengths lie end to end, and so have one dimension of tokens.
Shape shape_of(const Graph& graph, int id, const Capacity& capacity);

// What an operand takes in memory, padded. A gradient is padded as its weight is. A slice counts its whole tensor.
size_t allocated_bytes(const Graph& graph, const Operand& operand);

}  // namespace floorline
