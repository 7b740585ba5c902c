#pragma once

#include <tuple>

#include "kernels/linear/linear.h"
#include "kernels/softmax/softmax.h"

namespace floorline {

// A classifier's last layer, and the softmax of its logits. Those have only a shape.
struct LinearSoftmax {
  static constexpr std::string_view kName = "linear_softmax";

  Linear linear;  // With no residual and no function.
  Softmax softmax;

  auto parts() { return std::tie(linear, softmax); }

  auto inputs() { return std::array{&linear.x, &linear.weight, &linear.bias}; }
  auto outputs() { return std::array{&softmax.y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static LinearSoftmax from_shape(const ParsedShape& text);
  std::string shape_text() const;
  CheckHints check_hints() const;

  static Variants<LinearSoftmax> cpu_variants() { return {}; }
  static Variants<LinearSoftmax> cuda_variants();
};

}  // namespace floorline
