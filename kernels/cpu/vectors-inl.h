// Loads, sums and functions on the vectors of whichever instruction set is being compiled.

#if defined(FLOORLINE_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_CPU_VECTORS_INL_H
#undef FLOORLINE_CPU_VECTORS_INL_H
#else
#define FLOORLINE_CPU_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/operand.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The lanes divide kRowMultiple, so a loop over a row in whole vectors stays within its padding.
using Floats = hn::CappedTag<float, kRowMultiple>;
using Vector = hn::Vec<Floats>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }

template <typename Half>
HWY_INLINE Vector load(const Half* from) {
  return hn::PromoteTo(Floats(), hn::LoadU(hn::Rebind<Half, Floats>(), from));
}

// The first `count` values, and then zeros. Nothing past them is read.
template <typename Element>
HWY_INLINE Vector load_first(int count, const Element* from) {
  if (count >= kLanes) return load(from);
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<Element, float>)
    return hn::MaskedLoad(hn::FirstN(Floats(), std::max(count, 0)), Floats(), from);
#endif
  Element values[kLanes] = {};
  std::copy_n(from, std::max(count, 0), values);
  return load(values);
}

// Nothing past the first `count` is written.
HWY_INLINE void store_first(int count, Vector value, float* to) {
  if (count >= kLanes) return store(value, to);
  float values[kLanes];
  store(value, values);
  std::copy_n(values, count, to);
}

// Every other value of `low` and then of `high`.
#if HWY_TARGET == HWY_SCALAR
HWY_INLINE Vector evens_of(Vector low, Vector) { return low; }
HWY_INLINE Vector odds_of(Vector, Vector high) { return high; }
#else
HWY_INLINE Vector evens_of(Vector low, Vector high) { return hn::ConcatEven(Floats(), high, low); }
HWY_INLINE Vector odds_of(Vector low, Vector high) { return hn::ConcatOdd(Floats(), high, low); }
#endif

// Of kLanes by kLanes elements of 32 bits. Each round moves the lowest bit of an element's place to the top.
template <typename T>
HWY_INLINE void transpose_square(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  Vector lines[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) lines[i] = load(reinterpret_cast<const float*>(from + i * from_stride));
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Vector next[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = evens_of(lines[2 * i], lines[2 * i + 1]);
      next[i + kLanes / 2] = odds_of(lines[2 * i], lines[2 * i + 1]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) store(lines[i], reinterpret_cast<float*>(to + i * to_stride));
}

// Calls action with a null pointer to the type that holds `dtype`.
template <typename Action>
HWY_INLINE void with_element_type(DType dtype, const Action& action) {
  if (dtype == DType::kF16) return action(static_cast<hwy::float16_t*>(nullptr));
  if (dtype == DType::kBF16) return action(static_cast<hwy::bfloat16_t*>(nullptr));
  action(static_cast<float*>(nullptr));
}

// Replaces all but the first `count` lanes, to keep a row's padding out of a sum or a maximum.
HWY_INLINE Vector first_lanes(int count, Vector value, float otherwise) {
  return count >= kLanes ? value : hn::IfThenElse(hn::FirstN(Floats(), count), value, splat(otherwise));
}

// Or NaN, if either is. Max would swallow it.
template <typename Values>
HWY_INLINE Values larger(Values a, Values b) {
  return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
}

HWY_INLINE float sum_of_lanes(Vector value) { return hn::GetLane(hn::SumOfLanes(Floats(), value)); }

// c0 + c1 x + c2 x² + ...
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(constant));
  }
}

// e^x for x <= 0, within 3e-7 of it relatively. NaN stays NaN, and results too small to be normal are 0.
HWY_INLINE Vector exp_of_negative(Vector x) {
  // x = n ln 2 + r. Adding the shifter rounds n, and leaves its biased exponent in the low bits.
  const Vector shifter = splat(0x1.8p23F + 127);
  const Vector shifted = hn::MulAdd(x, splat(1.44269504F), shifter);
  const Vector n = hn::Sub(shifted, shifter);
  const Vector r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  const Vector power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
  const Vector series = polynomial(r, 1.F, 1.F, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87.F)), hn::Mul(series, power));
}

// A long formula is a chain of dependent steps, of which a processor looks far enough ahead to overlap only a few. So
// these take several vectors through each step together.
inline constexpr int kInterleaved = 4;

template <int kCount>
using Vectors = std::array<Vector, kCount>;

template <int kCount, typename Formula>
HWY_INLINE Vectors<kCount> each_of(const Formula& formula) {
  Vectors<kCount> results;
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) results[i] = formula(i);
  return results;
}

template <int kCount, typename... Rest>
HWY_INLINE Vectors<kCount> polynomials(const Vectors<kCount>& x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return each_of<kCount>([&](int) FLOORLINE_INLINED { return splat(constant); });
  } else {
    const Vectors<kCount> higher = polynomials<kCount>(x, rest...);
    return each_of<kCount>([&](int i) FLOORLINE_INLINED { return hn::MulAdd(higher[i], x[i], splat(constant)); });
  }
}

HWY_INLINE Vector fraction_above_floor(Vector x) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
#else
  return hn::Sub(x, hn::Floor(x));
#endif
}

// value * 2^floor(x), or 0 if that power is too small to be normal.
HWY_INLINE Vector times_power_of_two(Vector value, Vector x) {
  const Vector least = splat(-126.F);
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x.raw, least.raw, _CMP_NLT_UQ), value.raw, x.raw)};
#else
  const auto biased = hn::BitCast(hn::RebindToUnsigned<Floats>(), hn::Add(hn::Floor(x), splat(0x1.8p23F + 127)));
  return hn::IfThenZeroElse(hn::Lt(x, least), hn::Mul(value, hn::BitCast(Floats(), hn::ShiftLeft<23>(biased))));
#endif
}

// 2^x for x <= 0, within 2e-7 of it relatively, and otherwise as exp_of_negative. It is the quicker of the two.
template <int kCount>
HWY_INLINE Vectors<kCount> exp2_of_negatives(const Vectors<kCount>& x) {
  const auto fractions = each_of<kCount>([&](int i) FLOORLINE_INLINED { return fraction_above_floor(x[i]); });
  const auto series =  // A minimax fit.
      polynomials<kCount>(fractions, 1.F, 0.693151312F, 0.240164451F, 0.0557999101F, 0.00901703325F, 0.00186712912F);
  return each_of<kCount>([&](int i) FLOORLINE_INLINED { return times_power_of_two(series[i], x[i]); });
}

// Folds a padded row into one vector, in several chains. step(so_far, at, count) takes the vector that starts at
// element `at`, of which `count` lanes or more are the row's. join(a, b) merges two chains.
template <typename Step, typename Join>
HWY_INLINE Vector fold_row(int width, float start, const Step& step, const Join& join) {
  Vectors<kInterleaved> chains = each_of<kInterleaved>([&](int) FLOORLINE_INLINED { return splat(start); });
  int at = 0;
  for (; at + kInterleaved * kLanes <= width; at += kInterleaved * kLanes)
    chains = each_of<kInterleaved>([&](int i) FLOORLINE_INLINED { return step(chains[i], at + i * kLanes, kLanes); });
  for (; at < width; at += kLanes) chains[0] = step(chains[0], at, width - at);
  return join(join(chains[0], chains[1]), join(chains[2], chains[3]));
}

template <typename Step>
HWY_INLINE float sum_over_row(int width, const Step& step) {
  return sum_of_lanes(fold_row(width, 0, step, [](Vector a, Vector b) FLOORLINE_INLINED { return hn::Add(a, b); }));
}

// y = formula(x) over a padded row, where the formula takes any number of Vectors. y may be x.
template <typename Formula>
HWY_INLINE void transform_row(const float* x, float* y, int width, const Formula& formula) {
  int at = 0;
  const auto take = [&]<int kCount>() FLOORLINE_INLINED {
    for (; at + (kCount - 1) * kLanes < width; at += kCount * kLanes) {
      const Vectors<kCount> results = formula.template operator()<kCount>(
          each_of<kCount>([&](int i) FLOORLINE_INLINED { return load(x + at + i * kLanes); }));
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) store(results[i], y + at + i * kLanes);
    }
  };
  take.template operator()<kInterleaved>();
  take.template operator()<1>();
}

HWY_INLINE float largest_in_row(const float* x, int width) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  const auto join = [](Vector a, Vector b) FLOORLINE_INLINED { return hn::Max(a, b); };
  const auto step = [&](Vector largest, int at, int count)
                        FLOORLINE_INLINED { return join(largest, first_lanes(count, load(x + at), kLowest)); };
  return hn::GetLane(hn::MaxOfLanes(Floats(), fold_row(width, kLowest, step, join)));
}

// y = exp(x - max(x)) over a padded row, with zeros in the last vector's spare lanes. Returns the sum. y may be x.
HWY_INLINE float exponentiate_row(const float* x, float* y, int width) {
  const Vector largest = splat(largest_in_row(x, width));
  constexpr int kRun = 512;  // Summed apart, or a vocabulary's many tiny terms would each be rounded away.
  float total = 0;
  for (int run = 0; run < width; run += kRun) {
    Vector sum = splat(0);
    for (int i = run; i < std::min(run + kRun, width); i += kLanes) {
      const Vector value = first_lanes(width - i, exp_of_negative(hn::Sub(load(x + i), largest)), 0);
      store(value, y + i);
      sum = hn::Add(sum, value);
    }
    total += sum_of_lanes(sum);
  }
  return total;
}

struct RowStatistics {
  float mean;
  float inverse_deviation;
};

HWY_INLINE RowStatistics statistics_of_row(const float* x, int width, float epsilon) {
  const auto add_value = [&](Vector sum, int at, int count)
                             FLOORLINE_INLINED { return hn::Add(sum, first_lanes(count, load(x + at), 0)); };
  const float mean = sum_over_row(width, add_value) / width;
  const auto add_square = [&](Vector sum, int at, int count) FLOORLINE_INLINED {
    const Vector centered = first_lanes(count, hn::Sub(load(x + at), splat(mean)), 0);
    return hn::MulAdd(centered, centered, sum);
  };
  return {mean, 1 / std::sqrt(sum_over_row(width, add_square) / width + epsilon)};
}

// y = normalize(x) * gamma + beta over a padded row. y may be x.
HWY_INLINE void normalize_row(const float* x, float* y, int width, const float* gamma, const float* beta,
                              float epsilon) {
  const RowStatistics statistics = statistics_of_row(x, width, epsilon);
  const Vector mean = splat(statistics.mean), inverse_deviation = splat(statistics.inverse_deviation);
  for (int i = 0; i < width; i += kLanes)
    store(hn::MulAdd(hn::Mul(hn::Sub(load(x + i), mean), inverse_deviation), load(gamma + i), load(beta + i)), y + i);
}

// y = a + b over a padded row. y may be either.
template <typename Element>
HWY_INLINE void add_rows(const float* a, const Element* b, float* y, int width) {
  for (int i = 0; i < width; i += kLanes) store(hn::Add(load(a + i), load(b + i)), y + i);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
