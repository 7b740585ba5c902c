// RMSNorm on vectors, for a row or a head. Neither need have any padding.

#if defined(FLOORLINE_RMS_NORM_CPU_SCALE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_RMS_NORM_CPU_SCALE_INL_H
#undef FLOORLINE_RMS_NORM_CPU_SCALE_INL_H
#else
#define FLOORLINE_RMS_NORM_CPU_SCALE_INL_H
#endif

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

HWY_INLINE float inverse_rms(const float* x, int size, float epsilon) {
  const auto add_square = [&](Vector sum, int at, int count) FLOORLINE_INLINED {
    const Vector values = load_first(count, x + at);
    return hn::MulAdd(values, values, sum);
  };
  return 1 / std::sqrt(sum_over_row(size, add_square) / size + epsilon);
}

HWY_INLINE Vector scaled_by_gamma(const float* x, float scale, const float* gamma, int count) {
  return hn::Mul(hn::Mul(load_first(count, x), splat(scale)), load_first(count, gamma));
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
