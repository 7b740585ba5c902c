// Activation functions on vectors.

#if defined(FLOORLINE_ACTIVATION_CPU_FUNCTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_ACTIVATION_CPU_FUNCTION_INL_H
#undef FLOORLINE_ACTIVATION_CPU_FUNCTION_INL_H
#else
#define FLOORLINE_ACTIVATION_CPU_FUNCTION_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/activation/function.h"
#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

HWY_INLINE Vector relu(Vector x) { return hn::IfThenZeroElse(hn::Lt(x, splat(0)), x); }  // Max would swallow NaN.

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, splat(0)), small, splat(1)), hn::Add(small, splat(1)));
}

// erfc(|x| / √2) within 1.5e-7, by Abramowitz and Stegun's formula 7.1.26, given bell(x).
HWY_INLINE Vector normal_tails(Vector x, Vector its_bell) {
  const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F), splat(1)));
  const Vector series = polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return hn::Mul(hn::Mul(series, t), its_bell);
}

HWY_INLINE Vector bell(Vector x) { return exp_of_negative(hn::Mul(hn::Mul(x, splat(-0.5F)), x)); }

HWY_INLINE Vector gelu_erf(Vector x) {
  return hn::MulAdd(hn::Mul(hn::Abs(x), splat(-0.5F)), normal_tails(x, bell(x)), relu(x));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), and 2u is this times x, plus that times x³.
inline constexpr float kGeluLinear = 2 * 0.79788456F, kGeluCubic = kGeluLinear * 0.044715F;

HWY_INLINE Vector gelu_tanh_gate(Vector x) {
  return sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), kGeluLinear, kGeluCubic)));
}

HWY_INLINE Vector apply(Function function, Vector x) {
  switch (function) {
    case Function::kGeluErf: return gelu_erf(x);
    case Function::kGeluTanh: return hn::Mul(x, gelu_tanh_gate(x));
    case Function::kRelu: return relu(x);
    case Function::kSilu: return hn::Mul(x, sigmoid(x));
    case Function::kTanh: return hn::Tanh(Floats(), x);
    case Function::kIdentity: break;
  }
  return x;
}

// y = function(x) over a padded row. y may be x.
HWY_INLINE void apply_to_row(Function function, const float* x, float* y, int width) {
  const auto each = [&](Function constant) HWY_ATTR __attribute__((always_inline)) {
    for (int i = 0; i < width; i += kLanes) store(apply(constant, load(x + i)), y + i);
  };
  // The usual ones get a loop with no switch in it.
  if (function == Function::kRelu) return each(Function::kRelu);
  function == Function::kGeluErf ? each(Function::kGeluErf) : each(function);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
