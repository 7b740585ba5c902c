// A task for each sequence and mode, which reads the tokens in order and keeps its result in cache.

#include <algorithm>
#include <cmath>

#include "kernels/cpu/threads.h"
#include "kernels/pool/pool.h"

namespace floorline {
namespace {

void pool_sequence(const Pool& op, int sequence, Pooling mode, float* y) {
  const int width = op.x.width;
  std::fill_n(y, width, mode == Pooling::kMax ? -HUGE_VALF : 0);
  float weights = 0;
  const auto [first, end] = op.tokens_of(sequence, mode);
  for (int token = first; token < end; ++token) {
    if (op.ranks.index(token) == 0) continue;
    const float* x = op.x.row<float>(token);
    const float weight = mode == Pooling::kWeightedMean ? static_cast<float>(op.ranks.index(token)) : 1;
    weights += weight;
    if (mode == Pooling::kMax) {
#pragma omp simd
      for (int i = 0; i < width; ++i) y[i] = x[i] > y[i] || std::isnan(x[i]) ? x[i] : y[i];
    } else {
#pragma omp simd
      for (int i = 0; i < width; ++i) y[i] += weight * x[i];
    }
  }
  if (mode == Pooling::kMax) return;
  const float divisor = mode == Pooling::kMeanSqrtLength ? std::sqrt(weights) : weights;
  for (int i = 0; i < width; ++i) y[i] /= divisor;
}

void pool_sequences(const Pool& op, const LaunchContext& context) {
  cpu::parallel_for(context.device.threads, op.y.rows * op.mode_count(), [&](int task, int) {
    const int sequence = task / op.mode_count(), part = task % op.mode_count();
    pool_sequence(op, sequence, op.modes[part], op.y.row<float>(sequence) + part * op.x.width);
  });
}

}  // namespace

Variants<Pool> Pool::cpu_variants() {
  static constexpr Variant<Pool> kTable[] = {{.name = "sequences", .launch = pool_sequences}};
  return kTable;
}

}  // namespace floorline
