#pragma once

#include <tuple>

#include "kernels/layer_norm/layer_norm.h"
#include "kernels/linear/linear.h"

namespace floorline {

// A linear layer, and a layer norm of its result. That result is stored too, since a later residual may need it.
struct LinearNorm {
  static constexpr std::string_view kName = "linear_norm";

  Linear linear;
  LayerNorm norm;  // Its x has only a shape, and its residual is not the linear layer's result.

  auto parts() { return std::tie(linear, norm); }

  auto inputs() {
    return std::array{&linear.x,      &linear.weight, &linear.bias, &linear.residual,
                      &norm.residual, &norm.gamma,    &norm.beta};
  }
  auto outputs() { return std::array{&norm.y, &linear.y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LinearNorm from_shape(const ParsedShape& text);
  std::string shape_text() const;
  CheckHints check_hints() const;

  static Variants<LinearNorm> cpu_variants() { return {}; }
  static Variants<LinearNorm> cuda_variants();
};

}  // namespace floorline
