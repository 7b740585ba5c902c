// A task is one head of one sequence, or for many threads a part of its queries. Its keys and values are packed into
// panels, as a linear layer's weights are, and stay in cache while a few queries at a time are scored, softmaxed and
// multiplied out. The heads of a group come in turn, so a thread packs their keys once.

#include <numbers>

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

constexpr float kHidden = -std::numeric_limits<float>::infinity();

// One thread's part of the workspace. It has the same size for every unit.
template <typename Factor>
struct Scratch {
  static constexpr int kRows = AmxUnit::kRows;

  Factor* keys;    // Panels of [head_size][16 keys].
  Factor* values;  // Panels of [keys][16 columns].
  Factor* staged;  // [kRows][padded head size]: keys on their way to a panel, or queries.
  float* mask;     // 0 or kHidden for each key.
  float* scores;   // [kRows][padded keys]
  float* results;  // [kRows][padded head size]

  Scratch(const Attention& op, std::byte* memory)
      : keys(reinterpret_cast<Factor*>(memory)),
        values(keys + padded_keys(op) * padded_size(op)),
        staged(values + padded_keys(op) * padded_size(op)),
        mask(reinterpret_cast<float*>(staged + kRows * padded_size(op))),
        scores(mask + padded_keys(op)),
        results(scores + kRows * padded_keys(op)) {}

  static size_t padded_keys(const Attention& op) { return round_up(op.most_keys(), kPanelWidth); }
  static size_t padded_size(const Attention& op) { return round_up(op.head_size(), kPanelWidth); }
  static size_t bytes(const Attention& op) {
    return sizeof(float) * (2 * (padded_keys(op) + kRows) * padded_size(op) + (1 + kRows) * padded_keys(op));
  }
};

// Some columns of q and y, or of k and v.
struct Head {
  int start;  // The sequence's first key.
  int length;
  int number;
  int column;
  int size;
};

Head head_of(const Attention& op, int sequence, int number) {
  const int start = op.first_key(sequence);
  return {start, op.first_key(sequence + 1) - start, number, number * op.head_size(), op.head_size()};
}

// A head's rows are short and far apart, which the processor does not foresee.
HWY_INLINE void prefetch_head(const Operand& matrix, const Head& head, int token) {
  const int element_bytes = matrix.dtype == DType::kBF16 ? 2 : 4;
  const char* const row =
      static_cast<const char*>(matrix.data) + (int64_t{token} * matrix.stride + head.column) * element_bytes;
  for (int i = 0; i < head.size * element_bytes; i += kCacheLineBytes) __builtin_prefetch(row + i, 0, 2);
}

// Calls action with a pointer to a head's columns of one token. Only a unit for bf16 meets any that are stored so.
template <typename Factor, typename Action>
HWY_INLINE void with_columns(const Operand& matrix, const Head& head, int token, const Action& action) {
  if constexpr (kIsPair<Factor>) {
    if (matrix.dtype == DType::kBF16) return action(matrix.row<hwy::bfloat16_t>(token) + head.column);
  }
  action(matrix.row<float>(token) + head.column);
}

template <typename Factor>
HWY_INLINE void stage(const Operand& matrix, const Head& head, int token, Factor* to) {
  with_columns<Factor>(matrix, head, token,
                       [&](const auto* from) FLOORLINE_INLINED { write_factors(from, head.size, to); });
}

template <typename Factor>
int padded_depth(const Head& head) {
  return round_up(count_of<Factor>(head.size), kPanelWidth);
}

template <typename Factor>
void pack_keys_and_values(const Attention& op, const Head& head, const Scratch<Factor>& scratch) {
  const int depth = padded_depth<Factor>(head);
  for (int first = 0; first < head.length; first += kPanelWidth) {
    for (int i = 0; i < kPanelWidth; ++i) {
      const int key = head.start + std::min(first + i, head.length - 1);  // Hidden copies of the last fill its panel.
      scratch.mask[first + i] = first + i < head.length && op.visible.index(key) ? 0 : kHidden;
      prefetch_head(op.k, head, key + kPanelWidth);
      prefetch_head(op.v, head, key);
      stage(op.k, head, key, scratch.staged + i * depth);
    }
    for (int key = 0; key < kPanelWidth; key += kLanes)
      for (int step = 0; step < count_of<Factor>(head.size); step += kLanes)
        transpose_square(scratch.staged + key * depth + step, depth,
                         scratch.keys + int64_t{first} * depth + step * kPanelWidth + key, kPanelWidth);
  }
  with_columns<Factor>(op.v, head, head.start, [&](const auto* values) FLOORLINE_INLINED {
    write_columns_as_panels(values, op.v.stride, head.length, head.size, scratch.values,
                            count_of<Factor>(head.length) * kPanelWidth);
  });
}

// y has no padding after a head's columns.
HWY_INLINE void store_scaled(const float* result, float scale, int size, float* y) {
  int i = 0;
  for (; i + kLanes <= size; i += kLanes) store(hn::Mul(load(result + i), splat(scale)), y + i);
  for (; i < size; ++i) y[i] = result[i] * scale;
}

HWY_INLINE void store_scaled(float* result, float scale, int size, hwy::bfloat16_t* y) {
  store_scaled(result, scale, size, result);
  round_row(result, size, y);
}

// Turns whole vectors of scores into weights that are yet to be divided by their sum, which it returns.
HWY_INLINE float weigh_scores(float* scores, int count, float largest, float scale) {
  const Vector in_bits = splat(scale * std::numbers::log2e_v<float>);
  Vector sum = splat(0);
  transform_row(scores, scores, count, [&]<int kCount>(const Vectors<kCount>& some) FLOORLINE_INLINED {
    const auto weights = exp2_of_negatives<kCount>(
        each_of<kCount>([&](int i) FLOORLINE_INLINED { return hn::Mul(hn::Sub(some[i], splat(largest)), in_bits); }));
#pragma GCC unroll 8
    for (const Vector& weight : weights) sum = hn::Add(sum, weight);
    return weights;
  });
  return sum_of_lanes(sum);
}

// For up to a tile's rows of queries.
template <typename Unit, typename Factor>
void attend(Unit& unit, const Attention& op, const Head& head, const Scratch<Factor>& scratch, Range queries) {
  // Whole panels before every query's window are skipped, and keys are counted from there.
  const int skipped = op.noise ? 0 : op.window_start(queries.begin - head.start) / kPanelWidth * kPanelWidth;
  const auto keys_of = [&](int query) { return op.causal ? query - head.start + 1 - skipped : head.length; };
  const int keys = keys_of(queries.end - 1), depth = padded_depth<Factor>(head);
  const int padded_length = round_up(keys, kPanelWidth), padded_size = round_up(head.size, kPanelWidth);
  for (int i = 0; i < queries.size(); ++i) stage(op.q, head, queries.begin + i, scratch.staged + i * depth);
  unit.multiply({.x = scratch.staged,
                 .x_stride = depth,
                 .panels = scratch.keys + int64_t{skipped} * depth,
                 .panel_stride = depth * kPanelWidth,
                 .depth = count_of<Factor>(head.size),
                 .y = scratch.scores,
                 .y_stride = padded_length,
                 .bias = scratch.mask + skipped},
                queries.size(), padded_length / kPanelWidth);

  // Each stage takes every query before the next begins, so that their short chains of steps overlap.
  const auto scores_of = [&](int i) { return scratch.scores + i * padded_length; };
  float largest[Unit::kRows], inverse_sums[Unit::kRows];
  bool is_blind[Unit::kRows];
  for (int i = 0; i < queries.size(); ++i) {
    const int query = queries.begin + i, first = op.window_start(query - head.start) - skipped;
    std::fill_n(scores_of(i), first, kHidden);
    if (op.causal) std::fill(scores_of(i) + keys_of(query), scores_of(i + 1), kHidden);
    const float* const mask = scratch.mask + skipped;
    is_blind[i] = std::find(mask + first, mask + keys_of(query), 0.F) == mask + keys_of(query);
    largest[i] = is_blind[i] ? 0 : largest_in_row(scores_of(i), padded_length);
  }
  for (int i = 0; i < queries.size(); ++i) {
    prefetch_head(op.q, head, queries.end + i);
    prefetch_head(op.y, head, queries.begin + i);
    const float sum = weigh_scores(scores_of(i), padded_length, largest[i], op.scale);
    inverse_sums[i] = is_blind[i] ? 0 : 1 / sum;
  }
  for (int i = 0; i < queries.size(); ++i) {
    if (op.noise) apply_noise(op.noise_of(queries.begin + i, head.number), scores_of(i), scores_of(i), keys);
    if constexpr (kIsPair<Factor>) write_factors(scores_of(i), padded_length, reinterpret_cast<Factor*>(scores_of(i)));
  }

  unit.multiply({.x = reinterpret_cast<const Factor*>(scratch.scores),
                 .x_stride = padded_length,
                 .panels = scratch.values + count_of<Factor>(skipped) * kPanelWidth,
                 .panel_stride = count_of<Factor>(head.length) * kPanelWidth,
                 .depth = count_of<Factor>(keys),
                 .y = scratch.results,
                 .y_stride = padded_size},
                queries.size(), padded_size / kPanelWidth);
  for (int i = 0; i < queries.size(); ++i)
    with_columns<Factor>(op.y, head, queries.begin + i, [&](auto* y) FLOORLINE_INLINED {
      store_scaled(scratch.results + i * padded_size, inverse_sums[i], head.size, y);
    });
}

template <typename Unit>
void attend_on(const Attention& op, const LaunchContext& context) {
  using Factor = Unit::Weight;
  constexpr int kLeastQueries = 16;  // Each part packs all its head's keys.
  const int threads = context.device.threads, heads = op.sequences() * op.heads;
  const int parts = std::clamp(op.longest / kLeastQueries, 1, ceil_div(enough_tasks(threads), heads));
  HeldByThreads held(threads);
  parallel_for(threads, heads * parts, [&](int task, int thread) HWY_ATTR {
    const Scratch<Factor> scratch(op, context.workspace + thread * Scratch<Factor>::bytes(op));
    const int sequence = task / parts / op.heads, first = op.starts.index(sequence);
    const Range part = piece(op.starts.index(sequence + 1) - first, parts, task % parts);
    if (part.size() == 0) return;
    const Head head = head_of(op, sequence, task / parts % op.heads);
    if (!held.has_already(thread, task / parts / op.group()))
      pack_keys_and_values(op, head_of(op, sequence, head.number / op.group()), scratch);
    Unit unit;
    for (int tile = 0; tile < ceil_div(part.size(), Unit::kRows); ++tile) {
      const Range rows = Unit::rows_of(part.size(), tile);
      attend(unit, op, head, scratch, {first + part.begin + rows.begin, first + part.begin + rows.end});
    }
  });
}

void attend_by_head(const Attention& op, const LaunchContext& context) {
  with_unit<VectorUnit<float>>(context.device, op.allow_bf16,
                               [&]<typename Unit>(Unit*) { attend_on<Unit>(op, context); });
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<Attention> Attention::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(attend_by_head);
  constexpr auto kWorkspaceBytes = [](const Attention& op, const DeviceInfo& device) {
    return device.threads * HWY_NAMESPACE::Scratch<float>::bytes(op);
  };
  constexpr auto kNarrowable = [](Attention& op, const DeviceInfo& device) {
    const bool rounds = op.allow_bf16 && device.bf16_unit != Bf16Unit::kOff;
    return rounds ? std::vector{&op.q, &op.k, &op.v, &op.y} : std::vector<Operand*>();
  };
  static constexpr Variant<Attention> kTable[] = {{.name = "head_in_cache",
                                                   .workspace_bytes = kWorkspaceBytes,
                                                   .launch = FLOORLINE_DISPATCH(attend_by_head),
                                                   .narrowable = kNarrowable}};
  return kTable;
}

}  // namespace floorline
#endif
