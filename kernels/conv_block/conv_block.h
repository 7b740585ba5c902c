#pragma once

#include <tuple>

#include "kernels/conv/conv.h"
#include "kernels/max_pool/max_pool.h"

namespace floorline {

// Two convolutions and a pooling. What passes between them has only a shape.
struct ConvBlock {
  static constexpr std::string_view kName = "conv_block";

  Conv first;
  Conv second;
  MaxPool pool;

  auto parts() { return std::tie(first, second, pool); }

  auto inputs() { return std::array{&first.x, &first.weight, &first.bias, &second.weight, &second.bias}; }
  auto outputs() { return std::array{&pool.y}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static ConvBlock from_shape(const ParsedShape& text);
  std::string shape_text() const;
  CheckHints check_hints() const;

  static Variants<ConvBlock> cpu_variants();
  static Variants<ConvBlock> cuda_variants();
};

}  // namespace floorline
