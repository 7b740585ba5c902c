#pragma once

// How the kernels that choose a token read and weigh a row of logits. The row is number blockIdx.x.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/choose/choose.h"
#include "kernels/choose/draw.h"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"

namespace floorline::cuda::choice {

inline constexpr int kThreads = 256;

struct alignas(8) Token {
  int id;
  float logit;  // Never NaN.
};

// The numbers first, first + step, ... before `end`.
struct Range {
  int first;
  int end;
  int step = 1;

  __device__ Range share_of_thread() const { return {first + static_cast<int>(threadIdx.x), end, kThreads}; }

  // Run `number`, when it is cut into `count` runs. The last ones may be empty.
  __device__ Range run(int number, int count) const {
    const int length = ceil_div(end - first, count);
    return {min(first + number * length, end), min(first + (number + 1) * length, end)};
  }
};

template <typename T>
constexpr Range packs_of(const Operand& logits) {
  return {0, ceil_div(logits.width, kPackSize<T>)};
}

// Calls visit(token) for all in pack_of(n), for each n of the range. Each pack is asked for a turn ahead.
template <typename T, typename PackOf, typename Visit>
__device__ __forceinline__ void visit_tokens(const Operand& logits, Range range, PackOf pack_of, Visit visit) {
  const auto first_id = [&](int n) { return n < range.end ? pack_of(n) * kPackSize<T> : logits.width; };
  int next_id = first_id(range.first);
  Pack<T> next = load_pack<T>(logits, blockIdx.x, next_id);
#pragma unroll 1
  for (int n = range.first; n < range.end; n += range.step) {
    const int id = next_id;
    const Pack<T> pack = next;
    next_id = first_id(n + range.step);
    next = load_pack<T>(logits, blockIdx.x, next_id);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i)
      if (id + i < logits.width) visit(Token{id + i, fmaxf(pack[i], -INFINITY)});
  }
}

template <typename T, typename Visit>
__device__ __forceinline__ void visit_tokens(const Operand& logits, Range packs, Visit visit) {
  visit_tokens<T>(logits, packs, [](int pack) { return pack; }, visit);
}

// Of a team's tokens, one from each thread.
template <int kTeam>
__device__ __forceinline__ Token first_largest(Token own) {
  const float largest = max_over<kTeam>(own.logit);
  return {reduce<kTeam>(own.logit == largest ? own.id : INT32_MAX, [](int a, int b) { return min(a, b); }), largest};
}

// Of the packs that a team's threads name. If nothing there is above -infinity, its id is 0.
template <typename T, int kTeam>
__device__ __forceinline__ Token first_largest(const Operand& logits, Range own_packs) {
  Token best{0, -INFINITY};
  visit_tokens<T>(logits, own_packs, [&](Token token) { best = token.logit > best.logit ? token : best; });
  return first_largest<kTeam>(best);
}

// In proportion to a probability, and in fixed point. Integers add up to the same in any order, so a seed gives the
// same token however the row is shared out, and even where atomics do the adding.
using Weight = unsigned long long;

struct Scale {
  float largest;
  float exponent_scale;
  float of_largest;  // The largest power of two with which a row's weights cannot overflow: 2^47 for GPT-2.

  __device__ static Scale of(const Choose& op, float largest) {
    const uint32_t width_exponent = __float_as_uint(static_cast<float>(op.logits.width)) >> 23;
    constexpr uint32_t kBias = 127;
    return {largest, std::numbers::log2e_v<float> / op.sampling.temperature,
            __uint_as_float((62 + 2 * kBias - width_exponent) << 23)};
  }

  // The largest logit has its weight even if it is infinite.
  __device__ Weight weigh(float logit) const {
    return static_cast<Weight>((logit == largest ? 1 : exp2_approx((logit - largest) * exponent_scale)) * of_largest);
  }
};

__device__ __forceinline__ Weight total_of(Weight own) {
  return reduce<kThreads>(own, [](Weight a, Weight b) { return a + b; });
}

// Rounded up, and from 1 to `total`, so that some token's weight always reaches it.
__device__ __forceinline__ Weight share_of(Weight total, float share) {
  return total - std::min(static_cast<Weight>((1.0 - share) * static_cast<double>(total)), total - 1);
}

constexpr bool has_top_k(const Choose& op) { return op.sampling.top_k > 0 && op.sampling.top_k < op.logits.width; }

// A barrier must lie between this and finish(), which moves the position on.
__device__ __forceinline__ float draw_for_row(const Choose& op) {
  return draw(op.seeds.index(blockIdx.x), op.positions.index(blockIdx.x));
}

// For one thread to call.
__device__ __forceinline__ void finish(const Choose& op, int id) {
  *op.y.row<int32_t>(blockIdx.x) = id;
  if (op.last_position != Choose::kEndless && op.positions.index(blockIdx.x) >= op.last_position) return;
  atomicAdd(op.positions.row<int32_t>(blockIdx.x), 1);  // Unlike ++, it waits for no load.
}

}  // namespace floorline::cuda::choice
