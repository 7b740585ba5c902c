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

// erfc(|x| / √2) / 2 within 1.5e-7. The polynomial is a minimax fit of its logarithm, weighted by its size.
template <int kCount>
HWY_INLINE Vectors<kCount> normal_tails(const Vectors<kCount>& x) {
  const auto sizes = each_of<kCount>([&](int i) FLOORLINE_INLINED { return hn::Abs(x[i]); });
  return exp2_of_negatives<kCount>(polynomials<kCount>(sizes, -1.F, -1.15110521F, -0.45920819F, -0.0524961969F,
                                                       0.00706344625F, -0.000136956103F, -0.000186172125F,
                                                       3.93759869e-05F, -2.83477047e-06F));
}

template <int kCount>
HWY_INLINE Vectors<kCount> gelus_erf(const Vectors<kCount>& x) {
  const Vectors<kCount> tails = normal_tails<kCount>(x);
  return each_of<kCount>(
      [&](int i) FLOORLINE_INLINED { return hn::NegMulAdd(hn::Abs(x[i]), tails[i], hn::Max(x[i], splat(0))); });
}

// (1 + tanh(u)) / 2 is sigmoid(2u), and 2u is this times x, plus that times x³.
inline constexpr float kGeluLinear = 2 * 0.79788456F, kGeluCubic = kGeluLinear * 0.044715F;

HWY_INLINE Vector gelu_tanh_gate(Vector x) {
  return sigmoid(hn::Mul(x, polynomial(hn::Mul(x, x), kGeluLinear, kGeluCubic)));
}

HWY_INLINE Vector apply(Function function, Vector x) {
  switch (function) {
    case Function::kGeluErf: return gelus_erf<1>({x})[0];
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
  const auto each = [&](Function constant) FLOORLINE_INLINED {
    for (int i = 0; i < width; i += kLanes) store(apply(constant, load(x + i)), y + i);
  };
  // The usual ones get a loop with no switch in it.
  if (function == Function::kRelu) return each(Function::kRelu);
  if (function != Function::kGeluErf) return each(function);
  transform_row(x, y, width,
                []<int kCount>(const Vectors<kCount>& some) FLOORLINE_INLINED { return gelus_erf<kCount>(some); });
}

// y = function(gate) * up, where bands of kRowMultiple gates and as many ups alternate. y may be where they start.
HWY_INLINE void gate_row(Function function, const float* factors, float* y, int width) {
  const auto each = [&](Function constant) FLOORLINE_INLINED {
    for (int i = 0; i < width; i += kLanes) {
      const float* const gate = factors + i + i / kRowMultiple * kRowMultiple;
      store(hn::Mul(apply(constant, load(gate)), load(gate + kRowMultiple)), y + i);
    }
  };
  function == Function::kSilu ? each(Function::kSilu) : each(function);
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
