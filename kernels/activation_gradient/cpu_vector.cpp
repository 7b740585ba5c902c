// One pass over each row, in whole vectors.

#include "kernels/activation_gradient/activation_gradient.h"
#include "kernels/cpu/targets.h"
#include "kernels/cpu/threads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation_gradient/cpu_vector.cpp"
#include <hwy/foreach_target.h>

#include "kernels/activation/cpu_function-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {
namespace {

// Of x * gate, where the gate is the sigmoid of something whose slope is `inner`.
HWY_INLINE Vector gated_slope(Vector x, Vector gate, Vector inner) {
  return hn::MulAdd(hn::Mul(hn::Mul(gate, hn::Sub(splat(1), gate)), x), inner, gate);
}

HWY_INLINE Vector slope(Function function, Vector x) {
  switch (function) {
    case Function::kGeluErf: {
      constexpr float kPeakDensity = 0.39894228F;
      const Vector its_bell = exp_of_negative(hn::Mul(hn::Mul(x, splat(-0.5F)), x)), tail = normal_tails<1>({x})[0];
      const Vector share_below = hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
      return hn::MulAdd(hn::Mul(x, splat(kPeakDensity)), its_bell, share_below);
    }
    case Function::kGeluTanh:
      return gated_slope(x, gelu_tanh_gate(x), polynomial(hn::Mul(x, x), kGeluLinear, 3 * kGeluCubic));
    case Function::kRelu: return hn::IfThenElseZero(hn::Gt(x, splat(0)), splat(1));
    case Function::kSilu: return gated_slope(x, sigmoid(x), splat(1));
    case Function::kTanh: {
      const Vector y = hn::Tanh(Floats(), x);
      return hn::NegMulAdd(y, y, splat(1));
    }
    case Function::kIdentity: break;
  }
  return splat(1);
}

void scale_by_slopes(const ActivationGradient& op, const LaunchContext& context) {
  for_each_row(context.device, op.dx, [&](int row) HWY_ATTR {
    const float *dy = op.dy.row<float>(row), *x = op.x.row<float>(row);
    float* dx = op.dx.row<float>(row);
    const Function function = op.function;
    for (int i = 0, width = op.dx.width; i < width; i += kLanes)
      store(hn::Mul(load(dy + i), slope(function, load(x + i))), dx + i);
  });
}

}  // namespace
}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

Variants<ActivationGradient> ActivationGradient::cpu_variants() {
  using namespace cpu;
  HWY_EXPORT(scale_by_slopes);
  static constexpr Variant<ActivationGradient> kTable[] = {
      {.name = "vector", .launch = FLOORLINE_DISPATCH(scale_by_slopes)}};
  return kTable;
}

}  // namespace floorline
#endif
