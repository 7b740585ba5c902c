#pragma once

// Sampling with no sort. Top-k and top-p each come down to the least logit that they keep, which radix selection finds
// with a pass over the row for each byte of a logit. One more pass makes the draw. A whole block calls each function.

#include <utility>

#include "kernels/choose/tokens.cuh"

namespace floorline::cuda::choice {

// A rank is an integer of T's size that sorts as its logit does. Both zeros have the same.
template <typename T>
inline constexpr uint32_t kRankOfZero = 1U << (8 * sizeof(T) - 1);

template <typename T>
__device__ __forceinline__ uint32_t rank_of(float logit) {
  uint32_t magnitude = __float_as_uint(fabsf(logit)) >> (32 - 8 * sizeof(T));
  if constexpr (std::is_same_v<T, __half>) magnitude = __half_raw(__float2half_rn(fabsf(logit))).x;
  return logit < 0 ? kRankOfZero<T> - magnitude : kRankOfZero<T> + magnitude;
}

template <typename T>
__device__ __forceinline__ float logit_of(uint32_t rank) {
  const bool is_negative = rank < kRankOfZero<T>;
  const uint32_t magnitude = is_negative ? kRankOfZero<T> - rank : rank - kRankOfZero<T>;
  float size = __uint_as_float(magnitude << (32 - 8 * sizeof(T)));
  if constexpr (std::is_same_v<T, __half>) size = __half2float(__half_raw{static_cast<uint16_t>(magnitude)});
  return is_negative ? -size : size;
}

struct Sums {
  Weight before;  // Over the earlier threads.
  Weight total;
};

__device__ __forceinline__ Sums prefix_sums(Weight own) {
  constexpr int kWarps = kThreads / kWarpSize;
  FL_SHARED(Weight[kWarps], of_warp);
  Sums sums{0, own};
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const Weight other = __shfl_xor_sync(kAllLanes, sums.total, distance);
    if (threadIdx.x & distance) sums.before += other;
    sums.total += other;
  }
  if (threadIdx.x % kWarpSize == 0) of_warp[threadIdx.x / kWarpSize] = sums.total;
  __syncthreads();
  sums.total = 0;
#pragma unroll
  for (unsigned warp = 0; warp < kWarps; ++warp) {
    if (warp < threadIdx.x / kWarpSize) sums.before += of_warp[warp];
    sums.total += of_warp[warp];
  }
  __syncthreads();  // The next call writes of_warp again.
  return sums;
}

// Gives every thread the value of the only one that has found it. A barrier must lie between two calls.
template <typename Value>
__device__ __forceinline__ Value from_finder(bool has_found, Value value) {
  FL_SHARED(Value, found);
  if (has_found) found = value;
  __syncthreads();
  return found;
}

// A bin for each value of a digit, and a thread for each bin. The highest digit has the first.
struct Histogram {
  static constexpr int kDigitBits = 8;
  static constexpr uint32_t kLastDigit = (1 << kDigitBits) - 1;
  static_assert(kLastDigit + 1 == kThreads);

  // In halves, because shared memory has no 64-bit atomic addition but a loop of compare-and-swap.
  uint32_t low[kThreads];
  uint32_t high[kThreads];

  __device__ __forceinline__ void add(uint32_t digit, Weight weight) {
    if (weight == 0) return;
    const auto low_half = static_cast<uint32_t>(weight);
    const bool carries = atomicAdd(&low[kLastDigit - digit], low_half) > ~low_half;
    if (const uint32_t rest = (weight >> 32) + carries; rest > 0) atomicAdd(&high[kLastDigit - digit], rest);
  }

  __device__ Weight own_bin() const { return Weight{high[threadIdx.x]} << 32 | low[threadIdx.x]; }
};

// The weight of some tokens: of those above the least rank that is kept, and of those that have it.
struct alignas(16) Mass {
  Weight above;
  Weight tied;

  __device__ Mass operator+(Mass other) const { return {above + other.above, tied + other.tied}; }
};

// Which tokens are kept, as far as the passes so far have settled it. Those for top-k come first.
template <typename T>
struct Cut {
  static constexpr int kDigits = sizeof(T);
  static constexpr int kMostPasses = 2 * kDigits;

  Scale scale;
  int pass = 0;
  uint32_t least_rank = 0;
  Weight most_tied = ~Weight{0};  // Top-p keeps only the first few tokens of the least rank.
  uint32_t digits = 0;            // Of the rank that is being sought.
  Weight missing = 0;             // What the tokens that have those digits must add to those above them.

  static constexpr int top_k_passes(const Choose& op) { return has_top_k(op) ? kDigits : 0; }
  static constexpr int passes(const Choose& op) { return top_k_passes(op) + (op.sampling.top_p < 1 ? kDigits : 0); }

  // Makes this pass over some packs: counts their tokens for top-k, or weighs them for top-p, by their next digit.
  // Returns the thread's own bin.
  __device__ __forceinline__ Weight tally(const Choose& op, Range packs) const {
    FL_SHARED(Histogram, histogram);
    histogram.low[threadIdx.x] = histogram.high[threadIdx.x] = 0;
    __syncthreads();

    // Most logits have the same first digit, and atomics on one bin take turns. So a thread adds up runs first.
    const int shift = (kDigits - 1 - pass % kDigits) * Histogram::kDigitBits;
    uint32_t digit_of_run = 0;
    Weight of_run = 0;
    visit_tokens<T>(op.logits, packs.share_of_thread(), [&](Token token) {
      const uint32_t rank = rank_of<T>(token.logit);
      const uint32_t digit = (rank >> shift) - (digits << Histogram::kDigitBits);
      if (digit > Histogram::kLastDigit || rank < least_rank) return;
      if (digit != digit_of_run) histogram.add(std::exchange(digit_of_run, digit), std::exchange(of_run, 0));
      of_run += pass < top_k_passes(op) ? 1 : scale.weigh(token.logit);
    });
    histogram.add(digit_of_run, of_run);
    __syncthreads();
    return histogram.own_bin();
  }

  // Ends the pass, given the thread's bin for the whole row.
  __device__ __forceinline__ void settle_digit(const Choose& op, Weight own_bin) {
    struct Found {
      uint32_t digit;
      Weight missing;
    };
    const bool is_top_k = pass < top_k_passes(op);
    const Sums sums = prefix_sums(own_bin);
    if (pass % kDigits == 0) missing = is_top_k ? op.sampling.top_k : share_of(sums.total, op.sampling.top_p);
    const Found found = from_finder(sums.before < missing && missing <= sums.before + own_bin,
                                    Found{Histogram::kLastDigit - threadIdx.x, missing - sums.before});
    digits = digits << Histogram::kDigitBits | found.digit;
    missing = found.missing;
    if (++pass % kDigits != 0) return;

    least_rank = std::exchange(digits, 0);
    if (is_top_k) return;
    const Weight of_each = scale.weigh(logit_of<T>(least_rank));
    most_tied = (missing + of_each - 1) / of_each * of_each;
  }

  // The rest is for when all passes have been made.

  __device__ __forceinline__ Mass mass_of(Token token) const {
    const uint32_t rank = rank_of<T>(token.logit);
    const Weight weight = scale.weigh(token.logit);
    return {rank > least_rank ? weight : 0, rank == least_rank ? weight : 0};
  }

  __device__ __forceinline__ Mass mass_of(const Operand& logits, Range own_packs) const {
    Mass mass{};
    visit_tokens<T>(logits, own_packs, [&](Token token) { mass = mass + mass_of(token); });
    return mass;
  }

  // `mass` is of all the tokens up to some id.
  __device__ Weight kept_of(Mass mass) const { return mass.above + std::min(mass.tied, most_tied); }
};

// Where a draw stands at the start of a run of ids.
struct Progress {
  Mass before;
  Weight goal;

  template <typename T>
  __device__ bool ends_within(Mass of_run, const Cut<T>& cut) const {
    return cut.kept_of(before) < goal && goal <= cut.kept_of(before + of_run);
  }
};

// For a draw from the whole row, of which the threads have one run after another.
template <typename T>
__device__ __forceinline__ Progress start_draw(Mass of_run, const Cut<T>& cut, float share) {
  const Sums above = prefix_sums(of_run.above), tied = prefix_sums(of_run.tied);
  return {{above.before, tied.before}, share_of(cut.kept_of({above.total, tied.total}), share)};
}

// The thread in whose run the draw ends goes through it again, for the token.
template <typename T>
__device__ __forceinline__ void end_draw(const Choose& op, const Cut<T>& cut, Range run, Mass of_run,
                                         Progress progress) {
  if (!progress.ends_within(of_run, cut)) return;
  int chosen = 0;
  visit_tokens<T>(op.logits, run, [&](Token token) {
    if (cut.kept_of(progress.before) < progress.goal) chosen = token.id;
    progress.before = progress.before + cut.mass_of(token);
  });
  finish(op, chosen);
}

template <typename T>
__device__ __forceinline__ void sample_whole_row(const Choose& op, Scale scale, float share) {
  const Range packs = packs_of<T>(op.logits);
  Cut<T> cut{scale};
  while (cut.pass < cut.passes(op)) cut.settle_digit(op, cut.tally(op, packs));
  const Range run = packs.run(threadIdx.x, kThreads);
  const Mass of_run = cut.mass_of(op.logits, run);
  end_draw(op, cut, run, of_run, start_draw(of_run, cut, share));
}

}  // namespace floorline::cuda::choice
