// Loads, sums and functions on the vectors of whichever instruction set is being compiled.

#if defined(FLOORLINE_CPU_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_CPU_VECTORS_INL_H
#undef FLOORLINE_CPU_VECTORS_INL_H
#else
#define FLOORLINE_CPU_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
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

// y = exp(x - max(x)) over a padded row, with zeros in the last vector's spare lanes. Returns the sum. y may be x.
HWY_INLINE float exponentiate_row(const float* x, float* y, int width) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  Vector largest = splat(kLowest);
  for (int i = 0; i < width; i += kLanes) largest = hn::Max(largest, first_lanes(width - i, load(x + i), kLowest));
  largest = hn::MaxOfLanes(Floats(), largest);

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
  Vector sum = splat(0);
  for (int i = 0; i < width; i += kLanes) sum = hn::Add(sum, first_lanes(width - i, load(x + i), 0));
  const float mean = sum_of_lanes(sum) / width;

  Vector squares = splat(0);
  for (int i = 0; i < width; i += kLanes) {
    const Vector centered = first_lanes(width - i, hn::Sub(load(x + i), splat(mean)), 0);
    squares = hn::MulAdd(centered, centered, squares);
  }
  return {mean, 1 / std::sqrt(sum_of_lanes(squares) / width + epsilon)};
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
