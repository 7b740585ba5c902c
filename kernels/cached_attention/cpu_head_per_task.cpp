// A task is one head of one sequence: a sweep over its keys, a softmax, and a sweep over its values. The time goes in
// reading the cache, so the first sweep fetches the values too, which keeps two streams of memory busy.

#include <functional>

#include "kernels/cached_attention/cached_attention.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cached_attention/cpu_head_per_task.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

using Head = CachedAttention::Head;

// A thread has room for a query, a result and the scores, each a padded row.
size_t floats_per_thread(const CachedAttention& op) {
  return 2 * op.cache.padded_width() + round_up(op.shape.context, kRowMultiple);
}

HWY_INLINE void prefetch_row(const float* row, int width) {
  constexpr int kFloatsPerLine = 16;
  for (int i = 0; i < width; i += kFloatsPerLine) __builtin_prefetch(row + i, 0, 2);
}

// rows_to(position) is as the op's.
template <typename RowsTo>
void score_keys(const CachedAttention& op, const Head& head, RowsTo rows_to, const float* query, float* scores) {
  constexpr int kKeysAhead = 8;
  const int size = op.head_size();
  const float scale = op.scale;
  for (int key = 0; key <= head.position; ++key) {
    prefetch_row(op.cache.row<float>(head.first_key + rows_to(std::min(key + kKeysAhead, head.position))), size);
    prefetch_row(op.cache.row<float>(head.first_value + rows_to(key)), size);
    const float* k = op.cache.row<float>(head.first_key + rows_to(key));
    Vector sum = splat(0);
    for (int i = 0; i < size; i += kLanes)
      sum = hn::MulAdd(load(query + i), first_lanes(size - i, load(k + i), 0), sum);
    scores[key] = sum_of_lanes(sum) * scale;
  }
}

// result += weights · values. The cache's padding ends up in the result's.
template <typename RowsTo>
void add_values(const CachedAttention& op, const Head& head, RowsTo rows_to, const float* weights, float* result) {
  const int size = op.head_size();
  for (int key = 0; key <= head.position; ++key) {
    const float* v = op.cache.row<float>(head.first_value + rows_to(key));
    const Vector weight = splat(weights[key]);
    for (int i = 0; i < size; i += kLanes) store(hn::MulAdd(weight, load(v + i), load(result + i)), result + i);
  }
}

template <typename RowsTo>
void attend(const CachedAttention& op, const Head& head, RowsTo rows_to, float* scratch) {
  const int size = op.head_size();
  float* query = scratch;
  float* result = query + op.cache.padded_width();
  float* scores = result + op.cache.padded_width();
  std::fill(query, scores, 0.F);

  const auto head_of = [&](const Operand& matrix) { return matrix.row<float>(head.sequence) + head.column; };
  std::copy_n(head_of(op.q), size, query);
  if (op.k) {
    std::copy_n(head_of(op.k), size, op.cache.row<float>(head.first_key + head.position));
    std::copy_n(head_of(op.v), size, op.cache.row<float>(head.first_value + head.position));
  }

  score_keys(op, head, rows_to, query, scores);
  const float inverse_sum = 1 / exponentiate_row(scores, scores, head.position + 1);
  add_values(op, head, rows_to, scores, result);
  std::transform(result, result + size, head_of(op.y), [&](float sum) { return sum * inverse_sum; });
}

void attend_to_cache(const CachedAttention& op, const LaunchContext& context) {
  parallel_for(context.device.threads, op.all_heads(), [&](int task, int thread) {
    // The same head of a prompt's beams comes in turn, while what they share is in the processor's cache.
    const Head head = op.head(task % op.beams * (op.all_heads() / op.beams) + task / op.beams);
    float* const scratch = reinterpret_cast<float*>(context.workspace) + thread * floats_per_thread(op);
    if (!op.owners) return attend(op, head, std::identity(), scratch);
    attend(op, head, [&](int position) { return op.rows_to(head.sequence, position); }, scratch);
  });
}

}  // namespace
}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<CachedAttention> CachedAttention::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(attend_to_cache);
  constexpr auto kWorkspaceBytes = [](const CachedAttention& op, const DeviceInfo& device) {
    return device.threads * HWY_NAMESPACE::floats_per_thread(op) * sizeof(float);
  };
  static constexpr Variant<CachedAttention> kTable[] = {
      {.name = "head_per_task", .workspace_bytes = kWorkspaceBytes, .launch = FLOORLINE_DISPATCH(attend_to_cache)}};
  return kTable;
}

}  // namespace floorline
#endif
