// A task is one key head of one sequence, for all the queries of its group: a sweep over its keys, a softmax, and a
// sweep over its values. The time goes in reading the cache, so the first sweep fetches the values too, which keeps two
// streams of memory busy.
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

#include "kernels/rotary/cpu_turn-inl.h"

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

// For each thread its group's queries and scores, and then for each query head its parts.
struct Workspace {
  const CachedAttention& op;
  int threads;
  std::byte* memory = nullptr;

  size_t thread_bytes() const { return sizeof(float) * op.group() * (op.cache.padded_width() + kPartKeys); }
  size_t bytes_before(int query_head) const {
    return threads * thread_bytes() + size_t{1} * query_head * parts_of(op) * Part::bytes(op);
  }

  float* queries(int thread) const { return reinterpret_cast<float*>(memory + thread * thread_bytes()); }
  float* scores(int thread) const { return queries(thread) + op.group() * op.cache.padded_width(); }
  Part& part(int query_head, int number) const {
    return *reinterpret_cast<Part*>(memory + bytes_before(query_head) + number * Part::bytes(op));
  }
};

HWY_INLINE void prefetch_row(const float* row, int width) {
  constexpr int kFloatsPerLine = 16;
  for (int i = 0; i < width; i += kFloatsPerLine) __builtin_prefetch(row + i, 0, 2);
}

HWY_INLINE void copy_or_turn(const Rotary& turn, int token, int column, int size, float* to) {
  if (turn.cos_sin) return turn_head(turn, token, column, to);
  std::copy_n(turn.x.row<float>(token) + column, size, to);
}

// rows_to(position) is as the op's.
template <typename RowsTo>
void score_keys(const CachedAttention& op, const Head& head, RowsTo rows_to, Range keys, const float* queries,
                float* scores) {
  constexpr int kKeysAhead = 8;
  const int size = op.head_size(), padded_size = op.cache.padded_width(), group = op.group();
  const float scale = op.scale;
  for (int key = keys.begin; key < keys.end; ++key) {
    prefetch_row(op.cache.row<float>(head.first_key + rows_to(std::min(key + kKeysAhead, head.position))), size);
    prefetch_row(op.cache.row<float>(head.first_value + rows_to(key)), size);
    const float* k = op.cache.row<float>(head.first_key + rows_to(key));
    for (int member = 0; member < group; ++member) {
      const float* const query = queries + member * padded_size;
      Vector sum = splat(0);
      int i = 0;
      for (; i + kLanes <= size; i += kLanes) sum = hn::MulAdd(load(query + i), load(k + i), sum);
      if (i < size) sum = hn::Add(sum, first_lanes(size - i, hn::Mul(load(query + i), load(k + i)), 0));
      scores[member * kPartKeys + key - keys.begin] = sum_of_lanes(sum) * scale;
    }
  }
}

// The cache's padding ends up in that of the sums.
template <typename RowsTo>
void sum_values(const CachedAttention& op, const Head& head, RowsTo rows_to, Range keys, const float* weights,
                float* sums) {
  int at = 0;
  const auto take = [&]<int kCount>() FLOORLINE_INLINED {
    for (; at + (kCount - 1) * kLanes < op.head_size(); at += kCount * kLanes) {
      auto some = each_of<kCount>([](int) FLOORLINE_INLINED { return splat(0); });
      for (int key = keys.begin; key < keys.end; ++key) {
        const float* const values = op.cache.row<float>(head.first_value + rows_to(key)) + at;
        const Vector weight = splat(weights[key - keys.begin]);
        some = each_of<kCount>(
            [&](int i) FLOORLINE_INLINED { return hn::MulAdd(weight, load(values + i * kLanes), some[i]); });
      }
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) store(some[i], sums + at + i * kLanes);
    }
  };
  take.template operator()<kInterleaved>();
  take.template operator()<1>();
}

template <typename RowsTo>
void attend(const CachedAttention& op, int number, RowsTo rows_to, Range keys, const Workspace& workspace, int thread) {
  const Head head = op.head(number);
  const int size = op.head_size(), group = op.group();
  if (op.k && keys.end > head.position) {
    copy_or_turn(op.turn_of_k(), head.sequence, head.column, size, op.cache.row<float>(head.first_key + head.position));
    std::copy_n(op.v.row<float>(head.sequence) + head.column, size,
                op.cache.row<float>(head.first_value + head.position));
  }
  for (int member = 0; member < group; ++member)
    copy_or_turn(op.turn_of_q(), head.sequence, group * head.column + member * size, size,
                 workspace.queries(thread) + member * op.cache.padded_width());

  score_keys(op, head, rows_to, keys, workspace.queries(thread), workspace.scores(thread));
  for (int member = 0; member < group; ++member) {
    float* const scores = workspace.scores(thread) + member * kPartKeys;
    Part& part = workspace.part(number * group + member, keys.begin / kPartKeys);
    part.largest_score = largest_in_row(scores, keys.size());
    part.total_weight = exponentiate_row(scores, scores, keys.size());
    sum_values(op, head, rows_to, keys, scores, part.sums());
  }
}

// Each part is added into the first.
void combine_parts(const CachedAttention& op, const Workspace& workspace, int number) {
  const Head head = op.head(number);
  const int size = op.head_size(), first = op.window_start(head.position) / kPartKeys;
  for (int member = 0; member < op.group(); ++member) {
    Part& all = workspace.part(number * op.group() + member, first);
    for (int later = first + 1; later <= head.position / kPartKeys; ++later) {
      Part& added = workspace.part(number * op.group() + member, later);
      if (added.largest_score > all.largest_score) {
        std::swap_ranges(all.sums(), all.sums() + size, added.sums());
        std::swap(all, added);
      }
      const float share = std::exp(added.largest_score - all.largest_score);
      all.total_weight += share * added.total_weight;
      for (int i = 0; i < size; i += kLanes)
        store(hn::MulAdd(splat(share), load(added.sums() + i), load(all.sums() + i)), all.sums() + i);
    }
    std::transform(all.sums(), all.sums() + size,
                   op.y.row<float>(head.sequence) + op.group() * head.column + member * size,
                   [inverse = 1 / all.total_weight](float sum) { return sum * inverse; });
  }
}

void attend_to_cache(const CachedAttention& op, const LaunchContext& context) {
  const Workspace workspace{op, context.device.threads, context.workspace};
  const int32_t* positions = op.positions.row<int32_t>(0);
  const auto [nearest, furthest] = std::minmax_element(positions, positions + op.y.rows);
  const int first_part = op.window_start(*nearest) / kPartKeys, parts = *furthest / kPartKeys + 1 - first_part;
  parallel_for(context.device.threads, op.all_heads() * parts, [&](int task, int thread) {
    // The same head of a prompt's beams comes in turn, while what they share is in the processor's cache.
    const int turn = task / parts, number = turn % op.beams * (op.all_heads() / op.beams) + turn / op.beams;
    const Head head = op.head(number);
    const int first = (first_part + task % parts) * kPartKeys;
    const Range keys{std::max(first, op.window_start(head.position)), std::min(first + kPartKeys, head.position + 1)};
    if (keys.size() <= 0) return;
    const auto of_owner = [&](int position) { return op.rows_to(head.sequence, position); };
    op.owners ? attend(op, number, of_owner, keys, workspace, thread)
              : attend(op, number, std::identity(), keys, workspace, thread);
    if (parts == 1) combine_parts(op, workspace, number);
  });
  if (parts == 1) return;
  for_each_row(context.device, op.y, [&](int sequence) {
    for (int head = 0; head < op.shape.heads; ++head) combine_parts(op, workspace, sequence * op.shape.heads + head);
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
    return HWY_NAMESPACE::Workspace{op, device.threads}.bytes_before(op.all_heads() * op.group());
  };
  static constexpr Variant<CachedAttention> kTable[] = {
      {.name = "head_per_task", .workspace_bytes = kWorkspaceBytes, .launch = FLOORLINE_DISPATCH(attend_to_cache)}};
  return kTable;
}

}  // namespace floorline
#endif
