#include "kernels/rms_linear/rms_linear.h"

#include "kernels/contract/definitions.h"

namespace floorline {

template <typename Projection>
int64_t RmsProjection<Projection>::flops(const PairCounter& pairs) const {
  return linear.flops(pairs);
}

template <typename Projection>
Bytes RmsProjection<Projection>::bytes(const PairCounter& pairs) const {
  Projection from_input = linear;
  from_input.x = norm.x;
  Bytes all = from_input.bytes(pairs);
  all.push_back({norm.gamma.id, bytes_of(norm.gamma)});
  return all;
}

template <typename Projection>
ShapeForm RmsProjection<Projection>::shape_form() {
  return {"ROWSxDEPTHxWIDTH",
          std::string(kFunctionWords) + " no_bias",
          {std::is_same_v<Projection, Linear> ? "1x576x960+no_bias" : "1x576x1536+silu+no_bias"}};
}

template <typename Projection>
RmsProjection<Projection> RmsProjection<Projection>::from_shape(const ParsedShape& text) {
  return {RmsNorm::from_shape(text), Projection::from_shape(text)};
}

template <typename Projection>
CheckHints RmsProjection<Projection>::check_hints() const {
  return linear.check_hints();
}

template struct RmsProjection<Linear>;
template struct RmsProjection<GatedLinear>;

}  // namespace floorline
