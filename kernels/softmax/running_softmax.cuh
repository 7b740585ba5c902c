#pragma once

#include <cfloat>
#include <cmath>
#include <numbers>

#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/reduce.cuh"

namespace floorline::cuda {

// The score of something that takes no part. Its weight is exactly 0.
inline constexpr float kHidden = -INFINITY;

// A softmax over scores that arrive a few at a time. Weights are relative to the largest score so far, so none can
// overflow. When a larger one turns up, all that was summed before it is scaled down to match.
struct RunningSoftmax {
  float largest = -FLT_MAX;  // Finite, so that a start with only hidden scores is not infinity minus infinity.
  float total = 0;
  float steepness = std::numbers::log2e_v<float>;

  // For scores that are still to be multiplied by a positive `scale`, which then costs nothing.
  __device__ static RunningSoftmax scaled_by(float scale) {
    return {.steepness = scale * std::numbers::log2e_v<float>};
  }

  __device__ float weight(float score) const { return exp2_approx((score - largest) * steepness); }

  // Makes room for scores up to `score`. Returns the factor for anything else that was summed with earlier weights.
  __device__ float raise_to(float score) {
    const float previous = largest;
    largest = fmaxf(largest, score);
    const float factor = weight(previous);
    total *= factor;
    return factor;
  }

  // Counts a score that there is room for, and returns its weight.
  __device__ float add(float score) {
    const float its_weight = weight(score);
    total += its_weight;
    return its_weight;
  }

  // Gives each of a team's threads the state after the scores of them all. Returns a factor as raise_to does.
  template <int kThreads>
  __device__ float combine_over() {
    const float factor = raise_to(max_over<kThreads>(largest));
    total = sum_over<kThreads>(total);
    return factor;
  }
};

// A team of kThreads reads a row once, and each of them gets the state after all of it.
template <typename T, int kThreads>
__device__ __forceinline__ RunningSoftmax softmax_of_row(const Operand& x, int64_t row) {
  RunningSoftmax softmax;
  for (int column = threadIdx.x * kPackSize<T>; column < x.width; column += kThreads * kPackSize<T>) {
    const Pack<T> pack = load_pack<T>(x, row, column);
    float scores[kPackSize<T>];
    float largest = kHidden;
    for (int i = 0; i < kPackSize<T>; ++i) {
      scores[i] = column + i < x.width ? pack[i] : kHidden;
      largest = fmaxf(largest, scores[i]);
    }
    softmax.raise_to(largest);
    for (const float score : scores) softmax.add(score);
  }
  softmax.combine_over<kThreads>();
  return softmax;
}

}  // namespace floorline::cuda
