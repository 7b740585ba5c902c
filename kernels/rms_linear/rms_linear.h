#pragma once

#include <tuple>
#include <type_traits>

#include "kernels/gated_linear/gated_linear.h"
#include "kernels/rms_norm/rms_norm.h"

namespace floorline {

// An RMSNorm of whole rows, and a projection of its result, which is not stored: the start of a decoder's attention
// block or of its feed-forward. The norm's result may be rounded as if it had been stored.
template <typename Projection>
struct RmsProjection {
  static constexpr std::string_view kName = std::is_same_v<Projection, Linear> ? "rms_linear" : "rms_gated_linear";
  static constexpr bool kIsMergedByDefault = true;  // A decoding step is all short kernels, so each launch counts.

  RmsNorm norm;       // Its y has only a shape,
  Projection linear;  // as has this one's x. It has no residual.

  auto parts() { return std::tie(norm, linear); }

  auto inputs() { return std::array{&norm.x, &norm.gamma, &linear.weight, &linear.bias}; }
  auto outputs() { return std::array{&linear.y}; }

  // For a variant that runs the parts in turn, and has the norm's result at the start of its workspace.
  constexpr RmsProjection through(void* workspace) const {
    RmsProjection op = *this;
    op.norm.y.data = workspace;
    op.linear.x = op.norm.y;
    return op;
  }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static RmsProjection from_shape(const ParsedShape& text);
  std::string shape_text() const { return linear.shape_text(); }
  CheckHints check_hints() const;

  static Variants<RmsProjection> cpu_variants();
  static Variants<RmsProjection> cuda_variants();
};

using RmsLinear = RmsProjection<Linear>;
using RmsGatedLinear = RmsProjection<GatedLinear>;

template <>
Variants<RmsLinear> RmsLinear::cpu_variants();
template <>
Variants<RmsLinear> RmsLinear::cuda_variants();
template <>
Variants<RmsGatedLinear> RmsGatedLinear::cpu_variants();
template <>
Variants<RmsGatedLinear> RmsGatedLinear::cuda_variants();

}  // namespace floorline
