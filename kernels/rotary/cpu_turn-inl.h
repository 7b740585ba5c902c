// Rotary's work on one head, which the attention of a decoding step does too.

#if defined(FLOORLINE_ROTARY_CPU_TURN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_ROTARY_CPU_TURN_INL_H
#undef FLOORLINE_ROTARY_CPU_TURN_INL_H
#else
#define FLOORLINE_ROTARY_CPU_TURN_INL_H
#endif

#include "kernels/rms_norm/cpu_scale-inl.h"
#include "kernels/rotary/rotary.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

// Of the head that starts at `column`. It writes nothing past the head's size.
HWY_INLINE void turn_head(const Rotary& op, int token, int column, float* y) {
  const int half = op.head_size() / 2;
  const float *x = op.x.row<float>(token) + column, *cos_sin = op.cos_sin.row<float>(token);
  const float* const gamma = op.gamma ? op.gamma.row<float>(0) : nullptr;
  const float scale = gamma ? inverse_rms(x, 2 * half, op.epsilon) : 1;
  for (int i = 0; i < half; i += kLanes) {
    const int count = half - i;
    const auto input_at = [&](int at) FLOORLINE_INLINED {
      return gamma ? scaled_by_gamma(x + at, scale, gamma + at, count) : load_first(count, x + at);
    };
    const Vector a = input_at(i), b = input_at(half + i);
    const Vector cosine = load_first(count, cos_sin + i), sine = load_first(count, cos_sin + half + i);
    store_first(count, hn::NegMulAdd(b, sine, hn::Mul(a, cosine)), y + i);
    store_first(count, hn::MulAdd(a, sine, hn::Mul(b, cosine)), y + half + i);
  }
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
