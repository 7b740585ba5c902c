#pragma once

#include "kernels/attention/attention.h"
#include "kernels/cache_write/kv_cache.h"
#include "kernels/contract/declarations.h"
#include "kernels/rotary/rotary.h"

namespace floorline {

// Attention for one new token in each sequence. Its key and value go into the cache at its position, and it attends to
// every position up to its own. Positions are read on the device, so one CUDA graph serves every step.
// Without k and v it only reads the cache, up to that position: so a decoder attends to its encoder's tokens.
// Groups of query heads and the window are as for Attention. The cache has only the heads of k.
// With `cos_sin`, q and k first go through Rotary. q then stays in fp32, and k may be rounded as the cache has it.
//
// Beams share what they have in common, so a search never copies a cache. Sequence s is a beam of prompt s % prompts.
struct CachedAttention {
  static constexpr std::string_view kName = "cached_attention";

  Operand q;  // [sequences, heads * head_size]; as for Attention, q, k and v may be columns of one matrix.
  Operand k;  // [sequences, shape.heads * head_size]; optional, with v.
  Operand v;
  Operand positions;  // [sequences, 1], each less than shape.context
  Operand cache;      // [shape.rows(sequences), head_size]; read, and updated in place
  Operand y;          // [sequences, heads * head_size]
  KvCacheShape shape;
  float scale = 1;
  // Optional, with k: [sequences, at least shape.context]. Whose part of the cache has each position's key and value.
  // It names only sequences that are at the same position, and for that position the sequence itself.
  Operand owners;
  int beams = 1;    // Without k, the cache has a part for each prompt.
  int window = 0;   // Only with k. 0 is none.
  Operand cos_sin;  // Optional, with k.
  Operand q_gamma;  // Optional, with cos_sin and k_gamma.
  Operand k_gamma;
  float epsilon = 0;

  constexpr int head_size() const { return cache.width; }
  constexpr int group() const { return y.width / (shape.heads * head_size()); }
  constexpr int all_heads() const { return y.rows * shape.heads; }
  constexpr int most_keys() const { return window > 0 ? window : shape.context; }
  constexpr int window_start(int position) const { return first_in_window(position, window); }

  constexpr Rotary turn_of_q() const { return {.x = q, .cos_sin = cos_sin, .gamma = q_gamma, .epsilon = epsilon}; }
  constexpr Rotary turn_of_k() const { return {.x = k, .cos_sin = cos_sin, .gamma = k_gamma, .epsilon = epsilon}; }

  // Where one of the cache's all_heads() is, in the operands and in the cache.
  struct Head {
    int sequence;
    int column;  // In k and v. Its queries start at group() times that, in q and y.
    int position;
    int64_t first_key;
    int64_t first_value;
  };
  constexpr Head head(int number) const {
    const int sequence = number / shape.heads, index = number % shape.heads;
    const int part = beams > 1 && !k ? sequence % (y.rows / beams) : sequence;
    return {sequence, index * head_size(), positions.index(sequence), shape.first_key(part, index),
            shape.first_value(part, index)};
  }

  // How many rows a position's key lies past a head's first_key, and its value past first_value.
  constexpr int64_t rows_to(int sequence, int position) const {
    return owners ? position + shape.rows(owners.row<int32_t>(sequence)[position] - sequence) : position;
  }

  auto inputs() { return std::array{&q, &k, &v, &positions, &cache, &owners, &cos_sin, &q_gamma, &k_gamma}; }
  auto outputs() { return std::array{&y}; }
  Operand updated_input() const { return k ? cache : Operand{}; }

  // `attention` for one token of each sequence. Cross-attention only reads the cache.
  static CachedAttention of(const Attention& attention, const Operand& cache, const Operand& positions);

  void fit(const PlanSizes& plan);
  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static CachedAttention from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  ElementError error_bound() const;
  ElementError update_error() const;
  CheckHints check_hints() const;

  static Variants<CachedAttention> cpu_variants();
  static Variants<CachedAttention> cuda_variants();
};

std::vector<double> reference(const CachedAttention& op);
std::vector<double> reference_update(const CachedAttention& op);

}  // namespace floorline
