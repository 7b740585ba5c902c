// A task is one head of one sequence. Its keys and values are packed once and stay in cache, while a block of queries
// at a time goes through the five products, each of which is the linear kernel's.

#include "kernels/attention_gradient/attention_gradient.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"
#include "kernels/linear/cpu_variants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention_gradient/cpu_head_in_cache.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vectors-inl.h"
#include "kernels/dropout/cpu_noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockQueries = 48;

// One thread's part of the workspace, for a sequence of this many keys.
struct GradientScratch {
  Operand keys, values, turned_keys, turned_queries, turned_dy;  // In panels.
  Operand mask;                                                  // 0 or -infinity for each key.
  Operand weights, slopes;  // [queries, keys]: the scores and dp, and then p m and ds.
  Operand turned;           // Either of those, as [keys, queries].
  Operand dq, dk, dv;

  GradientScratch(WorkspaceAllocator& allocator, int count, int size)
      : keys(allocator.take(count, size, Layout::kPanels)),
        values(allocator.take(count, size, Layout::kPanels)),
        turned_keys(allocator.take(size, count, Layout::kPanels)),
        turned_queries(allocator.take(size, kBlockQueries, Layout::kPanels)),
        turned_dy(allocator.take(size, kBlockQueries, Layout::kPanels)),
        mask(allocator.take(1, count)),
        weights(allocator.take(kBlockQueries, count)),
        slopes(allocator.take(kBlockQueries, count)),
        turned(allocator.take(count, kBlockQueries)),
        dq(allocator.take(kBlockQueries, size)),
        dk(allocator.take(count, size)),
        dv(allocator.take(count, size)) {}

  static size_t bytes(const Attention& op) {
    WorkspaceAllocator allocator;
    const GradientScratch counted(allocator, op.most_keys(), op.head_size());
    return allocator.bytes();
  }
};

// Turns one query's scores into p m, and its dy · vᵀ into ds. It sees the first `seen` of the keys.
void differentiate_softmax(const Attention& op, Noise::Row noise, int seen, int keys, float* weights, float* slopes) {
  if (seen > 0) {
    const Vector inverse_total = splat(1 / exponentiate_row(weights, weights, seen));
    if (op.noise) apply_noise(noise, slopes, slopes, seen);
    Vector sum = splat(0);
    for (int i = 0; i < seen; i += kLanes) {
      const Vector p = hn::Mul(load(weights + i), inverse_total);
      store(p, weights + i);
      sum = hn::MulAdd(p, first_lanes(seen - i, load(slopes + i), 0), sum);
    }
    const Vector mean = splat(sum_of_lanes(sum)), scale = splat(op.scale);
    for (int i = 0; i < seen; i += kLanes)
      store(hn::Mul(hn::Mul(load(weights + i), scale), hn::Sub(load(slopes + i), mean)), slopes + i);
    if (op.noise) apply_noise(noise, weights, weights, seen);
  }
  std::fill(weights + seen, weights + keys, 0.F);
  std::fill(slopes + seen, slopes + keys, 0.F);
}

void copy_rows(const Operand& from, const Operand& to) {
  for (int row = 0; row < to.rows; ++row) std::copy_n(from.row<float>(row), to.width, to.row<float>(row));
}

class HeadGradient {
 public:
  HeadGradient(const AttentionGradient& op, int sequence, int head, WorkspaceAllocator allocator)
      : op_(op),
        forward_(op.forward),
        sequence_(sequence),
        head_(head),
        first_key_(forward_.first_key(sequence)),
        keys_(forward_.first_key(sequence + 1) - first_key_),
        scratch_(allocator, keys_, forward_.head_size()) {}

  void run() {
    pack_keys_and_values();
    const int end = forward_.starts.index(sequence_ + 1);
    for (int query = forward_.starts.index(sequence_); query < end; query += kBlockQueries)
      add_queries(query, std::min(kBlockQueries, end - query));
    copy_rows(scratch_.dk, of_head(op_.dk, first_key_, keys_));
    copy_rows(scratch_.dv, of_head(op_.dv, first_key_, keys_));
  }

 private:
  Operand of_head(const Operand& matrix, int token, int count) const {
    return block_of(matrix, token, count, head_ * forward_.head_size(), forward_.head_size());
  }

  void pack_keys_and_values() {
    pack_rows(of_head(forward_.k, first_key_, keys_), scratch_.keys);
    pack_rows(of_head(forward_.v, first_key_, keys_), scratch_.values);
    pack_columns(of_head(forward_.k, first_key_, keys_), scratch_.turned_keys);
    for (int key = 0; key < keys_; key += kRowMultiple) {
      auto* const panel = static_cast<float*>(scratch_.keys.data) + scratch_.keys.offset(key, 0);
      for (int i = 0; i < scratch_.keys.width * kRowMultiple; i += kLanes)
        store(hn::Mul(load(panel + i), splat(forward_.scale)), panel + i);
    }

    first_visible_ = keys_;
    for (int key = scratch_.mask.padded_width() - 1; key >= 0; --key) {
      const bool is_visible = key < keys_ && forward_.visible.index(first_key_ + key);
      scratch_.mask.row<float>(0)[key] = is_visible ? 0 : -INFINITY;
      if (is_visible) first_visible_ = key;
    }
    for (const Operand& sums : {scratch_.dk, scratch_.dv}) std::fill(sums.row<float>(0), sums.row<float>(keys_), 0.F);
  }

  void add_queries(int first, int count) {
    const auto keys_of = [&](int query) { return forward_.causal ? query - first_key_ + 1 : keys_; };
    const int keys = keys_of(first + count - 1);
    const Operand q = of_head(forward_.q, first, count), dy = of_head(op_.dy, first, count);
    const Operand weights = block_of(scratch_.weights, 0, count, 0, keys),
                  slopes = block_of(scratch_.slopes, 0, count, 0, keys);
    multiply_alone({.x = q, .weight = scratch_.keys, .bias = scratch_.mask, .y = weights});
    multiply_alone({.x = dy, .weight = scratch_.values, .y = slopes});
    for (int i = 0; i < count; ++i)
      differentiate_softmax(forward_, forward_.noise_of(first + i, head_),
                            keys_of(first + i) > first_visible_ ? keys_of(first + i) : 0, keys, weights.row<float>(i),
                            slopes.row<float>(i));

    multiply_alone({.x = slopes, .weight = scratch_.turned_keys, .y = rows_of(scratch_.dq, 0, count)});
    copy_rows(scratch_.dq, of_head(op_.dq, first, count));
    add_turned_product(slopes, q, scratch_.turned_queries, scratch_.dk);
    add_turned_product(weights, dy, scratch_.turned_dy, scratch_.dv);
  }

  // sums += by_keyᵀ · rows
  void add_turned_product(const Operand& by_key, const Operand& rows, const Operand& panels,
                          const Operand& sums) const {
    transpose(by_key, scratch_.turned);
    pack_columns(rows, panels);
    const Operand reached = rows_of(sums, 0, by_key.width);
    multiply_alone({.x = block_of(scratch_.turned, 0, by_key.width, 0, by_key.rows),
                    .weight = panels,
                    .residual = reached,
                    .y = reached});
  }

  const AttentionGradient& op_;
  const Attention& forward_;
  int sequence_;
  int head_;
  int first_key_;
  int keys_;
  int first_visible_ = 0;  // Counted from the first key.
  GradientScratch scratch_;
};

void differentiate_by_head(const AttentionGradient& op, const LaunchContext& context) {
  const int heads = op.forward.heads;
  const size_t bytes = GradientScratch::bytes(op.forward);
  parallel_for(context.device.threads, op.forward.sequences() * heads, [&](int task, int thread) {
    HeadGradient(op, task / heads, task % heads, WorkspaceAllocator(context.workspace + thread * bytes)).run();
  });
}

}  // namespace
}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<AttentionGradient> AttentionGradient::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(differentiate_by_head);
  static constexpr Variant<AttentionGradient> kTable[] = {
      {.name = "head_in_cache",
       .workspace_bytes =
           [](const AttentionGradient& op, const DeviceInfo& device) {
             return device.threads * HWY_NAMESPACE::GradientScratch::bytes(op.forward);
           },
       .launch = FLOORLINE_DISPATCH(differentiate_by_head)}};
  return kTable;
}

}  // namespace floorline
#endif
