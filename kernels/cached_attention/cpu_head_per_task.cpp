// A task is one head of one sequence: a sweep over its keys, a softmax, and a sweep over its values. The time goes in
// reading the cache, so the first sweep fetches the values too, which keeps two streams of memory busy.
// A long context is cut into parts, which a second step combines, as in flash-decoding. They have one length on every
// machine, so that the result does not depend on the threads.

#include <functional>

#include "kernels/cached_attention/cached_attention.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/cpu/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cached_attention/cpu_head_per_task.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

using Head = CachedAttention::Head;

constexpr int kPartKeys = 128;

int parts_of(const CachedAttention& op) { return ceil_div(op.shape.context, kPartKeys); }

// What a task leaves for the second step. Its weighted sum of the values follows, as a padded row.
struct alignas(kCacheLineBytes) Part {
  float largest_score;
  float total_weight;

  float* sums() { return reinterpret_cast<float*>(this + 1); }

  static size_t bytes(const CachedAttention& op) { return sizeof(Part) + op.cache.padded_width() * sizeof(float); }
};

Part& part_at(const CachedAttention& op, std::byte* workspace, int head, int part) {
  return *reinterpret_cast<Part*>(workspace + (size_t{1} * head * parts_of(op) + part) * Part::bytes(op));
}

HWY_INLINE void prefetch_row(const float* row, int width) {
  constexpr int kFloatsPerLine = 16;
  for (int i = 0; i < width; i += kFloatsPerLine) __builtin_prefetch(row + i, 0, 2);
}

// rows_to(position) is as the op's.
template <typename RowsTo>
void score_keys(const CachedAttention& op, const Head& head, RowsTo rows_to, Range keys, float* scores) {
  constexpr int kKeysAhead = 8;
  const int size = op.head_size();
  const float scale = op.scale;
  const float* query = op.q.row<float>(head.sequence) + head.column;
  for (int key = keys.begin; key < keys.end; ++key) {
    prefetch_row(op.cache.row<float>(head.first_key + rows_to(std::min(key + kKeysAhead, head.position))), size);
    prefetch_row(op.cache.row<float>(head.first_value + rows_to(key)), size);
    const float* k = op.cache.row<float>(head.first_key + rows_to(key));
    Vector sum = splat(0);
    for (int i = 0; i < size; i += kLanes)
      sum = hn::MulAdd(load_first(size - i, query + i), first_lanes(size - i, load(k + i), 0), sum);
    scores[key - keys.begin] = sum_of_lanes(sum) * scale;
  }
}

// The cache's padding ends up in that of the sums.
HWY_INLINE void add_weighted(float weight, const float* values, int size, float* sums) {
  for (int i = 0; i < size; i += kLanes) store(hn::MulAdd(splat(weight), load(values + i), load(sums + i)), sums + i);
}

template <typename RowsTo>
void attend(const CachedAttention& op, const Head& head, RowsTo rows_to, Range keys, Part& part) {
  const int size = op.head_size();
  if (op.k && keys.end > head.position) {
    std::copy_n(op.k.row<float>(head.sequence) + head.column, size,
                op.cache.row<float>(head.first_key + head.position));
    std::copy_n(op.v.row<float>(head.sequence) + head.column, size,
                op.cache.row<float>(head.first_value + head.position));
  }

  float scores[kPartKeys] = {};
  score_keys(op, head, rows_to, keys, scores);
  part.largest_score = largest_in_row(scores, keys.size());
  part.total_weight = exponentiate_row(scores, scores, keys.size());
  std::fill_n(part.sums(), op.cache.padded_width(), 0.F);
  for (int key = keys.begin; key < keys.end; ++key)
    add_weighted(scores[key - keys.begin], op.cache.row<float>(head.first_value + rows_to(key)), size, part.sums());
}

// Each part is added into the first.
void combine_parts(const CachedAttention& op, std::byte* workspace, int number) {
  const Head head = op.head(number);
  Part& all = part_at(op, workspace, number, 0);
  for (int later = 1; later <= head.position / kPartKeys; ++later) {
    Part* added = &part_at(op, workspace, number, later);
    if (added->largest_score > all.largest_score) {
      std::swap_ranges(all.sums(), all.sums() + op.head_size(), added->sums());
      std::swap(all, *added);
    }
    const float share = std::exp(added->largest_score - all.largest_score);
    all.total_weight += share * added->total_weight;
    add_weighted(share, added->sums(), op.head_size(), all.sums());
  }
  std::transform(all.sums(), all.sums() + op.head_size(), op.y.row<float>(head.sequence) + head.column,
                 [inverse = 1 / all.total_weight](float sum) { return sum * inverse; });
}

void attend_to_cache(const CachedAttention& op, const LaunchContext& context) {
  const int32_t* positions = op.positions.row<int32_t>(0);
  const int parts = *std::max_element(positions, positions + op.y.rows) / kPartKeys + 1;
  parallel_for(context.device.threads, op.all_heads() * parts, [&](int task, int) {
    // The same head of a prompt's beams comes in turn, while what they share is in the processor's cache.
    const int turn = task / parts, number = turn % op.beams * (op.all_heads() / op.beams) + turn / op.beams;
    const Head head = op.head(number);
    const int first = task % parts * kPartKeys;
    const Range keys{first, std::min(first + kPartKeys, head.position + 1)};
    if (keys.size() <= 0) return;
    Part& part = part_at(op, context.workspace, number, task % parts);
    op.owners ? attend(
                    op, head, [&](int position) { return op.rows_to(head.sequence, position); }, keys, part)
              : attend(op, head, std::identity(), keys, part);
    if (parts == 1) combine_parts(op, context.workspace, number);
  });
  if (parts == 1) return;
  for_each_row(context.device, op.y, [&](int sequence) {
    for (int head = 0; head < op.shape.heads; ++head)
      combine_parts(op, context.workspace, sequence * op.shape.heads + head);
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
  constexpr auto kWorkspaceBytes = [](const CachedAttention& op, const DeviceInfo&) {
    return size_t{1} * op.all_heads() * HWY_NAMESPACE::parts_of(op) * HWY_NAMESPACE::Part::bytes(op);
  };
  static constexpr Variant<CachedAttention> kTable[] = {
      {.name = "head_per_task", .workspace_bytes = kWorkspaceBytes, .launch = FLOORLINE_DISPATCH(attend_to_cache)}};
  return kTable;
}

}  // namespace floorline
#endif
