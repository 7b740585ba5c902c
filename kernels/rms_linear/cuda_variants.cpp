#include "kernels/gated_linear/fused_linear.h"
#include "kernels/rms_linear/rms_linear.h"

namespace floorline {
namespace {

template <auto kFunction, typename Projection, typename Argument>
auto on_fused_norm(const RmsProjection<Projection>& op, const Argument& argument) {
  cuda::FusedLinear fused = cuda::FusedLinear::of(op.linear);
  fused.x = op.norm.x;
  fused.gamma = op.norm.gamma;
  fused.epsilon = op.norm.epsilon;
  return kFunction(fused, argument);
}

template <typename Projection>
size_t in_turn_workspace_bytes(const RmsProjection<Projection>& op, const DeviceInfo& device) {
  const auto of_projection = Projection::cuda_variants().back().workspace_bytes;
  return op.norm.y.aligned_bytes() + (of_projection ? of_projection(op.linear, device) : 0);
}

template <typename Projection>
void launch_in_turn(const RmsProjection<Projection>& op, const LaunchContext& context) {
  const RmsProjection<Projection> bound = op.through(context.workspace);
  launch_plainest_on_gpu(bound.norm, context);
  LaunchContext rest = context;
  rest.workspace += op.norm.y.aligned_bytes();
  launch_plainest_on_gpu(bound.linear, rest);
}

template <typename Projection>
Variants<RmsProjection<Projection>> rms_variants_on_cuda() {
  static constexpr Variant<RmsProjection<Projection>> kTable[] = {
      {.name = "skinny",
       .supports = on_fused_norm<cuda::supports_fused_linear_skinny, Projection, DeviceInfo>,
       .launch = on_fused_norm<cuda::launch_fused_linear_skinny, Projection, LaunchContext>},
      {.name = "matrix_vector",
       .supports = on_fused_norm<cuda::supports_fused_linear_matrix_vector, Projection, DeviceInfo>,
       .launch = on_fused_norm<cuda::launch_fused_linear_matrix_vector, Projection, LaunchContext>},
      {.name = "in_turn", .workspace_bytes = in_turn_workspace_bytes<Projection>, .launch = launch_in_turn<Projection>},
  };
  return kTable;
}

}  // namespace

template <>
Variants<RmsLinear> RmsLinear::cuda_variants() {
  return rms_variants_on_cuda<Linear>();
}

template <>
Variants<RmsGatedLinear> RmsGatedLinear::cuda_variants() {
  return rms_variants_on_cuda<GatedLinear>();
}

}  // namespace floorline
