#include "kernels/linear/cuda_variants.h"
#include "kernels/norm_linear/norm_linear.h"

namespace floorline {
namespace {

// The kernels are the linear layer's own, and take the two parts.
template <auto kFunction, typename Argument>
auto on_parts(const NormLinear& op, const Argument& argument) {
  return kFunction(op.norm, op.linear, argument);
}

void launch_norm_then_linear(const NormLinear& op, const LaunchContext& context) {
  Linear linear = op.linear;
  linear.x = op.norm.y;
  launch_plainest_on_gpu(op.norm, context);
  launch_plainest_on_gpu(linear, context);
}

}  // namespace

Variants<NormLinear> NormLinear::cuda_variants() {
  static constexpr Variant<NormLinear> kTable[] = {
      {.name = "matrix_vector",
       .supports = on_parts<cuda::supports_norm_linear_matrix_vector, DeviceInfo>,
       .candidates = [](const NormLinear& op,
                        const DeviceInfo& device) { return cuda::linear_matrix_vector_candidates(op.linear, device); },
       .launch = on_parts<cuda::launch_norm_linear_matrix_vector, LaunchContext>},
      {.name = "skinny",
       .supports = on_parts<cuda::supports_norm_linear_skinny, DeviceInfo>,
       .candidates = [](const NormLinear&, const DeviceInfo&) { return cuda::kSkinnyCandidates; },
       .launch = on_parts<cuda::launch_norm_linear_skinny, LaunchContext>},
      {.name = "in_turn", .launch = launch_norm_then_linear},
  };
  return kTable;
}

}  // namespace floorline
