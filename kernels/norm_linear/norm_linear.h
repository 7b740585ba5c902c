#pragma once

#include <tuple>

#include "kernels/layer_norm/layer_norm.h"
#include "kernels/linear/linear.h"

namespace floorline {

// A layer norm, and a linear layer on its result. That result is stored too, since a later residual may need it.
struct NormLinear {
  static constexpr std::string_view kName = "norm_linear";

  LayerNorm norm;
  Linear linear;  // Its x has only a shape, and its residual is not the norm's result.

  auto parts() { return std::tie(norm, linear); }

  auto inputs() {
    return std::array{&norm.x, &norm.residual, &norm.gamma, &norm.beta, &linear.weight, &linear.bias, &linear.residual};
  }
  auto outputs() { return std::array{&linear.y, &norm.y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static NormLinear from_shape(const ParsedShape& text);
  std::string shape_text() const;
  CheckHints check_hints() const;

  static Variants<NormLinear> cpu_variants() { return {}; }
  static Variants<NormLinear> cuda_variants();
};

}  // namespace floorline
