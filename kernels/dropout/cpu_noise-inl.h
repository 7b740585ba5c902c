// Dropout on a row, for whichever instruction set is being compiled.

#if defined(FLOORLINE_DROPOUT_CPU_NOISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_DROPOUT_CPU_NOISE_INL_H
#undef FLOORLINE_DROPOUT_CPU_NOISE_INL_H
#else
#define FLOORLINE_DROPOUT_CPU_NOISE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dropout/noise.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// y = x * the noise's factors. y may be x.
HWY_INLINE void apply_noise(Noise::Row noise, const float* x, float* y, int width) {
#pragma omp simd
  for (int i = 0; i < width; ++i) y[i] = x[i] * noise.factor(i);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
