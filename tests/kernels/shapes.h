#pragma once

// Ops that have sizes and types but no memory, from the few numbers that a table of cases gives.

#include <cmath>

#include "kernels/registry/op.h"

namespace floorline::test {

inline constexpr std::array kRealTypes{DType::kF32, DType::kF16, DType::kBF16};

inline Operand indices(int count) { return matrix(DType::kI32, count, 1); }

inline Operand matrix_if(bool present, DType dtype, int rows, int width) {
  return present ? matrix(dtype, rows, width) : Operand{};
}

struct LinearShape {
  int rows;
  int depth;
  int width;
  Function function = Function::kIdentity;
  bool bias = true;
  bool residual = false;

  Linear in(DType activations, DType weights) const {
    return {.x = matrix(activations, rows, depth),
            .weight = matrix(weights, width, depth),
            .bias = matrix_if(bias, activations, 1, width),
            .residual = matrix_if(residual, activations, rows, width),
            .y = matrix(activations, rows, width),
            .function = function};
  }
};

struct AttentionShape {
  int tokens;
  int sequences;
  int longest;
  int heads;
  int head_size;
  bool fused = true;  // Whether q, k and v are columns of one matrix.

  Attention in(DType dtype) const {
    const Operand y = matrix(dtype, tokens, heads * head_size);
    Operand view = y;
    if (fused) view.stride = matrix(dtype, tokens, 3 * y.width).stride;
    return {.q = view,
            .k = view,
            .v = view,
            .starts = indices(sequences + 1),
            .visible = indices(tokens),
            .y = y,
            .heads = heads,
            .longest = longest,
            .scale = 1 / std::sqrt(static_cast<float>(head_size))};
  }
};

struct CacheShape {
  int sequences;
  int context;
  int heads;
  int head_size;
  bool fused = true;

  Operand cache(DType dtype) const { return matrix(dtype, KvCacheShape{heads, context}.rows(sequences), head_size); }

  CacheWrite write(DType dtype, int tokens, int longest) const {
    const Attention prompt = AttentionShape{tokens, sequences, longest, heads, head_size, fused}.in(dtype);
    return {prompt.k, prompt.v, prompt.starts, cache(dtype), {heads, context}, longest};
  }

  CachedAttention attention(DType dtype) const {
    const Attention step = AttentionShape{sequences, sequences, 1, heads, head_size, fused}.in(dtype);
    return {step.q, step.k, step.v, indices(sequences), cache(dtype), step.y, {heads, context}, step.scale};
  }
};

inline Choose choose_from(DType dtype, int rows, int width, const Sampling& sampling = {}) {
  return {matrix(dtype, rows, width), indices(rows), indices(rows), indices(rows), sampling};
}

}  // namespace floorline::test
