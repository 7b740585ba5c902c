// A task is one head of one sequence. Its keys and values are packed into panels, as a linear layer's weights are,
// and stay in cache while a few queries at a time are scored, softmaxed and multiplied out.

#include "kernels/attention/attention.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/cpu_head_in_cache.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"
#include "kernels/dropout/cpu_noise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// One thread's part of the workspace.
struct Scratch {
  float* keys;     // Panels of [head_size][16 keys], already scaled.
  float* values;   // Panels of [keys][16 columns].
  float* mask;     // 0 or -infinity for each key.
  float* scores;   // [kMostTileRows][padded keys]
  float* results;  // [kMostTileRows][padded head size]

  Scratch(const Attention& op, float* memory)
      : keys(memory),
        values(keys + panels_size(op)),
        mask(values + panels_size(op)),
        scores(mask + round_up(op.most_keys(), kPanelWidth)),
        results(scores + kMostTileRows * round_up(op.most_keys(), kPanelWidth)) {}

  static size_t panels_size(const Attention& op) {
    return round_up<size_t>(op.most_keys(), kPanelWidth) * round_up(op.head_size(), kPanelWidth);
  }
  static size_t size(const Attention& op) {
    return 2 * panels_size(op) + (1 + kMostTileRows) * round_up(op.most_keys(), kPanelWidth) +
           kMostTileRows * round_up(op.head_size(), kPanelWidth);
  }
};

struct Head {
  int start;  // The sequence's first key.
  int length;
  int first_visible;  // Counted from `start`.
  int number;
  int column;
  int size;
};

Head head_of(const Attention& op, int sequence, int number) {
  const int start = op.first_key(sequence), end = op.first_key(sequence + 1);
  int first_visible = start;
  while (first_visible < end && !op.visible.index(first_visible)) ++first_visible;
  return {start, end - start, first_visible - start, number, number * op.head_size(), op.head_size()};
}

void pack_keys_and_values(const Attention& op, const Head& head, const Scratch& scratch) {
  const int padded_length = round_up(head.length, kPanelWidth);
  std::fill_n(scratch.keys + (padded_length - kPanelWidth) * head.size, kPanelWidth * head.size, 0.F);
  std::fill(scratch.mask + head.length, scratch.mask + padded_length, 0.F);

  for (int key = 0; key < head.length; ++key) {
    scratch.mask[key] = op.visible.index(head.start + key) ? 0 : -std::numeric_limits<float>::infinity();

    const float* k = op.k.row<float>(head.start + key) + head.column;
    float* lane = scratch.keys + (key - key % kPanelWidth) * head.size + key % kPanelWidth;
    const float scale = op.scale;
#pragma GCC unroll 8
    for (int i = 0; i < head.size; ++i) lane[i * kPanelWidth] = k[i] * scale;

    const float* v = op.v.row<float>(head.start + key) + head.column;
    for (int i = 0; i < head.size; i += kPanelWidth) {
      float* line = scratch.values + i * head.length + key * kPanelWidth;
      if (head.size - i >= kPanelWidth) {
        for (int j = 0; j < kPanelWidth; j += kLanes) store(load(v + i + j), line + j);
      } else {
        std::fill(std::copy(v + i, v + head.size, line), line + kPanelWidth, 0.F);
      }
    }
  }
}

// A head's rows are short and far apart, which the processor does not foresee. So each query fetches its token's
// columns of the next head, the task that this thread is the likeliest to take.
HWY_INLINE void prefetch_next_head(const Attention& op, const Head& head, int token) {
  const int key = std::min(token, head.start + head.length - 1);
  const float* rows[] = {op.q.row<float>(token), op.k.row<float>(key), op.v.row<float>(key), op.y.row<float>(token)};
  const int end = std::min(head.column + 2 * head.size, op.y.width);
  for (int column = head.column + head.size; column < end; column += kCacheLineBytes / sizeof(float))
    for (const float* row : rows) __builtin_prefetch(row + column, 0, 2);
}

// For up to kTileRows queries.
void attend(const Attention& op, const Head& head, const Scratch& scratch, int first_query, int queries) {
  const auto keys_of = [&](int query) { return op.causal ? first_query + query - head.start + 1 : head.length; };
  const int keys = keys_of(queries - 1);
  const int padded_length = round_up(keys, kPanelWidth), padded_size = round_up(head.size, kPanelWidth);
  multiply<float>({.x = op.q.row<float>(first_query) + head.column,
                   .x_stride = op.q.stride,
                   .panels = scratch.keys,
                   .panel_stride = head.size * kPanelWidth,
                   .depth = head.size,
                   .y = scratch.scores,
                   .y_stride = padded_length,
                   .bias = scratch.mask},
                  queries, padded_length / kPanelWidth);

  float inverse_sums[kTileRows];
  for (int query = 0; query < queries; ++query) {
    prefetch_next_head(op, head, first_query + query);
    float* scores = scratch.scores + query * padded_length;
    const int seen = keys_of(query) > head.first_visible ? keys_of(query) : 0;
    inverse_sums[query] = seen > 0 ? 1 / exponentiate_row(scores, scores, seen) : 0;
    if (op.noise) apply_noise(op.noise_of(first_query + query, head.number), scores, scores, seen);
    std::fill(scores + seen, scores + keys, 0.F);
  }

  multiply<float>({.x = scratch.scores,
                   .x_stride = padded_length,
                   .panels = scratch.values,
                   .panel_stride = head.length * kPanelWidth,
                   .depth = keys,
                   .y = scratch.results,
                   .y_stride = padded_size},
                  queries, padded_size / kPanelWidth);

  for (int query = 0; query < queries; ++query) {
    float* result = scratch.results + query * padded_size;
    for (int i = 0; i < head.size; i += kLanes)
      store(hn::Mul(load(result + i), splat(inverse_sums[query])), result + i);
    std::copy_n(result, head.size, op.y.row<float>(first_query + query) + head.column);
  }
}

void attend_by_head(const Attention& op, const LaunchContext& context) {
  parallel_for(context.device.threads, op.sequences() * op.heads, [&](int task, int thread) {
    const Scratch scratch(op, reinterpret_cast<float*>(context.workspace) + thread * Scratch::size(op));
    const int sequence = task / op.heads, end = op.starts.index(sequence + 1);
    const Head head = head_of(op, sequence, task % op.heads);
    pack_keys_and_values(op, head, scratch);
    for (int query = op.starts.index(sequence); query < end; query += kTileRows)
      attend(op, head, scratch, query, std::min(kTileRows, end - query));
  });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Attention> Attention::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(attend_by_head);
  static constexpr Variant<Attention> kTable[] = {{.name = "head_in_cache",
                                                   .workspace_bytes =
                                                       [](const Attention& op, const DeviceInfo& device) {
                                                         return device.threads * HWY_NAMESPACE::Scratch::size(op) *
                                                                sizeof(float);
                                                       },
                                                   .launch = FLOORLINE_DISPATCH(attend_by_head)}};
  return kTable;
}

}  // namespace floorline
#endif
