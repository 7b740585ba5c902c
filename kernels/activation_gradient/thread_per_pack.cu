// dx = dy * function'(x)
// Mapping:  a thread takes 16 bytes of each.
// Numerics: fp32 inside, with the full-precision tanhf and expf, and a polynomial in erff's place.

#include <numbers>

#include "kernels/activation_gradient/activation_gradient.h"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"

namespace floorline {
namespace {

using namespace cuda;

// Of x * sigmoid(u), where u's own slope is `inner`.
__device__ __forceinline__ float gated_slope(float x, float u, float inner) {
  const float gate = 1 / (1 + expf(-u));
  return gate + gate * (1 - gate) * x * inner;
}

// The slopes at x and -x add up to 1, and the lower is exp(-x² / 2) times nearly a polynomial in |x|. This minimax fit
// leaves it within about 2^-23 (1 + |x|), in far fewer instructions than erff and expf take.
__device__ __forceinline__ float gelu_erf_slope(float x) {
  constexpr float kFactor[] = {
      2.11109636e-06F, -4.30686632e-05F, 0.000393327617F, -0.00217240164F, 0.00837058388F, -0.0248827953F,
      0.0616019741F,   -0.132711798F,    0.249960795F,    -0.797882617F,   0.5F,
  };
  const float size = fminf(fabsf(x), 6);  // Beyond that the lower slope is under 1e-7.
  float factor = kFactor[0];
#pragma unroll
  for (size_t i = 1; i < std::size(kFactor); ++i) factor = fmaf(factor, size, kFactor[i]);
  const float lower = factor * exp2_approx(x * x * (-0.5F * std::numbers::log2e_v<float>));
  return x > 0 ? 1 - lower : lower;
}

// Calls action(f') with f'(x) as a lambda. With the switch outside its loop, the elements' instructions can interleave.
template <typename Action>
__device__ __forceinline__ void with_slope(Function function, Action action) {
  constexpr float kLinear = 2 * 0.79788456F, kCubic = kLinear * 0.044715F;  // (1 + tanh(u)) / 2 is sigmoid(2u).
  switch (function) {
    case Function::kGeluErf: return action([](float x) { return gelu_erf_slope(x); });
    case Function::kGeluTanh:
      return action(
          [](float x) { return gated_slope(x, x * (kLinear + kCubic * x * x), kLinear + 3 * kCubic * x * x); });
    case Function::kRelu: return action([](float x) { return x > 0 ? 1.0F : 0.0F; });
    case Function::kSilu: return action([](float x) { return gated_slope(x, x, 1); });
    case Function::kTanh: return action([](float x) { return 1 - tanhf(x) * tanhf(x); });
    case Function::kIdentity: return action([](float) { return 1.0F; });
  }
}

template <typename T>
__global__ void activation_gradient_thread_per_pack(ActivationGradient op, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const auto [row, column] = pack_of_thread<T>();
  if (row >= op.dx.rows || column >= op.dx.width) return;

  const Pack<T> dy = load_pack<T>(op.dy, row, column);
  const Pack<T> x = load_pack<T>(op.x, row, column);
  float dx[kPackSize<T>];
  with_slope(op.function, [&](auto slope_at) {
#pragma unroll
    for (int i = 0; i < kPackSize<T>; ++i) dx[i] = dy[i] * slope_at(x[i]);
  });
  store_pack(op.dx.row<T>(row) + column, dx);
}

void launch_thread_per_pack(const ActivationGradient& op, const LaunchContext& context) {
  with_type(op.dx.dtype, [&]<typename T>() {
    launch_dependent(activation_gradient_thread_per_pack<T>, thread_per_pack<T>(op.dx), context, op);
  });
}

}  // namespace

Variants<ActivationGradient> ActivationGradient::cuda_variants() {
  static constexpr Variant<ActivationGradient> kTable[] = {
      {.name = "thread_per_pack", .launch = launch_thread_per_pack}};
  return kTable;
}

}  // namespace floorline
