// A task is one sequence. Nothing is sorted: top-k and top-p each come down to the least logit that they keep, which is
// found a bit at a time, with a sweep over the row for each bit.

#include <bit>
#include <numeric>

#include "kernels/choose/choose.h"
#include "kernels/choose/draw.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/choose/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

struct Logits {
  const float* values;
  int width;

  // With NaN and the padding as -infinity.
  HWY_INLINE Vector at(int id) const {
    const Vector logits = first_lanes(width - id, load(values + id), kLowest);
    return hn::IfThenElse(hn::Eq(logits, logits), logits, splat(kLowest));
  }
};

float largest_of(const Logits& logits) {
  Vector largest = splat(kLowest);
  for (int id = 0; id < logits.width; id += kLanes) largest = hn::Max(largest, logits.at(id));
  return hn::GetLane(hn::MaxOfLanes(Floats(), largest));
}

int first_largest(const Logits& logits) {
  const Vector largest = splat(largest_of(logits));
  for (int id = 0;; id += kLanes)
    if (const int lane = hn::FindFirstTrue(Floats(), hn::Eq(logits.at(id), largest)); lane >= 0) return id + lane;
}

// The sum of the weights of the tokens whose logit is at least `least`.
float weight_from(const Logits& logits, const float* weights, float least) {
  constexpr int kRun = 512;  // Summed apart, or the many tiny weights would each be rounded away.
  double total = 0;
  for (int run = 0; run < logits.width; run += kRun) {
    Vector sum = splat(0);
    for (int id = run; id < std::min(run + kRun, logits.width); id += kLanes)
      sum = hn::Add(sum, hn::IfThenElseZero(hn::Ge(logits.at(id), splat(least)), load(weights + id)));
    total += sum_of_lanes(sum);
  }
  return static_cast<float>(total);
}

// The largest logit from which the weights add up to `goal`. A rank counts the floats from -infinity up.
float least_to_reach(const Logits& logits, const float* weights, float goal) {
  const auto logit_of = [](uint32_t rank) {
    constexpr uint32_t kSign = 1U << 31;
    return rank <= ~std::bit_cast<uint32_t>(kLowest) ? kLowest
                                                     : std::bit_cast<float>(rank & kSign ? rank ^ kSign : ~rank);
  };
  uint32_t rank = 0;
  for (int bit = 31; bit >= 0; --bit)
    if (weight_from(logits, weights, logit_of(rank | 1U << bit)) >= goal) rank |= 1U << bit;
  return logit_of(rank);
}

float least_of_top_k(const Logits& logits, int top_k, float* ones) {
  if (top_k == 0 || top_k >= logits.width) return kLowest;
  std::fill_n(ones, round_up(logits.width, kLanes), 1.F);
  return least_to_reach(logits, ones, top_k);
}

// Weights in proportion to the probabilities: 1 for the largest logit, even if it is infinite, and 0 below `least`.
void weigh(const Logits& logits, float temperature, float least, float* weights) {
  const Vector largest = splat(largest_of(logits));
  for (int id = 0; id < logits.width; id += kLanes) {
    const Vector logit = logits.at(id);
    const Vector power = exp_of_negative(hn::Div(hn::Sub(logit, largest), splat(temperature)));
    const Vector weight = hn::IfThenElse(hn::Eq(logit, largest), splat(1), power);
    store(first_lanes(logits.width - id, hn::IfThenElseZero(hn::Ge(logit, splat(least)), weight), 0), weights + id);
  }
}

void keep_top_p(const Logits& logits, float top_p, float* weights) {
  const float goal = std::max(1.F, top_p * weight_from(logits, weights, kLowest));  // The largest is always kept.
  const float least = least_to_reach(logits, weights, goal);

  double missing = goal;
  for (int id = 0; id < logits.width; ++id)
    if (logits.values[id] > least) missing -= weights[id];
  for (int id = 0; id < logits.width; ++id) {
    if (logits.values[id] > least) continue;
    if (logits.values[id] < least || missing <= 0) weights[id] = 0;
    missing -= weights[id];
  }
}

int sample(const Logits& logits, const Sampling& sampling, float share, float* weights) {
  weigh(logits, sampling.temperature, least_of_top_k(logits, sampling.top_k, weights), weights);
  if (sampling.top_p < 1) keep_top_p(logits, sampling.top_p, weights);

  int chosen = 0;
  double missing = share * std::accumulate(weights, weights + logits.width, 0.0);
  for (int id = 0; id < logits.width && missing > 0; missing -= weights[id++])
    if (weights[id] > 0) chosen = id;
  return chosen;
}

void choose(const Choose& op, const LaunchContext& context) {
  parallel_for(context.device.threads, op.y.rows, [&](int row, int) {
    const Logits logits{op.logits.row<float>(row), op.logits.width};
    const int position = op.positions.index(row);
    if (position < op.last_position) ++*op.positions.row<int32_t>(row);
    *op.y.row<int32_t>(row) =
        op.sampling.is_greedy()
            ? first_largest(logits)
            : sample(logits, op.sampling, draw(op.seeds.index(row), position),
                     reinterpret_cast<float*>(context.workspace) + int64_t{row} * op.logits.padded_width());
  });
}

}  // namespace
}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Choose> Choose::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(choose);
  constexpr auto kWorkspaceBytes = [](const Choose& op, const DeviceInfo&) {
    return op.sampling.is_greedy() ? 0 : sizeof(float) * op.logits.rows * op.logits.padded_width();
  };
  static constexpr Variant<Choose> kTable[] = {
      {.name = "vector", .workspace_bytes = kWorkspaceBytes, .launch = FLOORLINE_DISPATCH(choose)}};
  return kTable;
}

}  // namespace floorline
#endif
