#pragma once

#include <numbers>

#include "kernels/activation/function.h"
#include "kernels/cuda/simt.cuh"

namespace floorline::cuda {

// fmaxf would hide a NaN.
__device__ __forceinline__ float relu(float x) { return x < 0 ? 0 : x; }

// x Φ(x) is relu(x) - |x| Φ(-|x|), and the logarithm of that tail is nearly a parabola. The polynomial is a minimax fit
// to it, which leaves the result within 2^-24 (1 + |x|) before rounding: as close as erff comes, in 10 instructions.
__device__ __forceinline__ float gelu_erf(float x) {
  constexpr float kLog2Tail[] = {
      2.23099541e-5F, -6.81502046e-4F, 7.81442225e-3F, -5.30340783e-2F, -0.459027708F, -1.15112627F, -1};
  const float size = fminf(fabsf(x), 6);  // Beyond that the tail is under 1e-9.
  float log2_tail = kLog2Tail[0];
#pragma unroll
  for (int i = 1; i < 7; ++i) log2_tail = fmaf(log2_tail, size, kLog2Tail[i]);
  return fmaf(-size, exp2_approx(log2_tail), relu(x));
}

// (1 + tanh u) / 2 is the logistic function of 2 u, which takes a third of tanhf's instructions.
__device__ __forceinline__ float gelu_tanh(float x) {
  constexpr float kLinear = -2 * 0.79788456F * std::numbers::log2e_v<float>, kCubic = 0.044715F * kLinear;
  return __fdividef(x, 1 + exp2_approx(x * fmaf(x * x, kCubic, kLinear)));
}

__device__ __forceinline__ float silu(float x) {
  return __fdividef(x, 1 + exp2_approx(-std::numbers::log2e_v<float> * x));
}

// Calls action(f) with f(x) as a lambda. The switch is so outside the action's loops, which leaves the compiler free to
// interleave the elements' instructions.
template <typename Action>
__device__ __forceinline__ void with_function(Function function, Action action) {
  switch (function) {
    case Function::kGeluErf: return action([](float x) { return gelu_erf(x); });
    case Function::kGeluTanh: return action([](float x) { return gelu_tanh(x); });
    case Function::kRelu: return action([](float x) { return relu(x); });
    case Function::kSilu: return action([](float x) { return silu(x); });
    case Function::kTanh: return action([](float x) { return tanhf(x); });
    case Function::kIdentity: return action([](float x) { return x; });
  }
}

template <int kCount>
__device__ __forceinline__ void activate(Function function, float (&values)[kCount]) {
  with_function(function, [&](auto apply) {
#pragma unroll
    for (float& value : values) value = apply(value);
  });
}

}  // namespace floorline::cuda
