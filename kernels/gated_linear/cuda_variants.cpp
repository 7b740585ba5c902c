#include "kernels/gated_linear/cuda_variants.h"

#include "kernels/gated_linear/fused_linear.h"
#include "kernels/linear/cuda_variants.h"

namespace floorline {
namespace {

template <auto kFunction, typename... Arguments>
auto on_factors(const GatedLinear& op, Arguments... arguments) {
  return kFunction(op.factors(), arguments...);
}

template <auto kFunction, typename Argument>
auto on_fused_gate(const GatedLinear& op, const Argument& argument) {
  return kFunction(cuda::FusedLinear::of(op), argument);
}

size_t factors_bytes(const GatedLinear& op, const DeviceInfo&) { return op.factors().y.aligned_bytes(); }

// The factors come first in the workspace, and the GEMM has the rest.
template <auto kLaunchGemm>
void launch_gemm_then_gate(const GatedLinear& op, const LaunchContext& context) {
  const Linear gemm = op.factors(context.workspace);
  LaunchContext rest = context;
  rest.workspace += gemm.y.aligned_bytes();
  kLaunchGemm(gemm, rest);
  cuda::launch_gate(op, gemm.y, context);
}

}  // namespace

// cuBLASLt comes first: a hand-written product takes its place only where tuning has timed it faster.
Variants<GatedLinear> GatedLinear::cuda_variants() {
  static constexpr Variant<GatedLinear> kTable[] = {
      {.name = "cublaslt",
       .origin = Origin::kLibrary,
       .supports = on_factors<cuda::supports_linear_cublaslt, const DeviceInfo&>,
       .candidates = on_factors<cuda::linear_cublaslt_candidates, const DeviceInfo&>,
       .workspace_bytes =
           [](const GatedLinear& op, const DeviceInfo& device) {
             return factors_bytes(op, device) + cuda::linear_cublaslt_workspace_bytes(op.factors(), device);
           },
       .prepare = on_factors<cuda::prepare_linear_cublaslt, const DeviceInfo&, int>,
       .launch = launch_gemm_then_gate<cuda::launch_linear_cublaslt>},
      {.name = "skinny",
       .supports = on_fused_gate<cuda::supports_fused_linear_skinny, DeviceInfo>,
       .launch = on_fused_gate<cuda::launch_fused_linear_skinny, LaunchContext>},
      {.name = "matrix_vector",
       .supports = on_fused_gate<cuda::supports_fused_linear_matrix_vector, DeviceInfo>,
       .launch = on_fused_gate<cuda::launch_fused_linear_matrix_vector, LaunchContext>},
      {.name = "wgmma",
       .supports =
           [](const GatedLinear& op, const DeviceInfo& device) {
             return op.function == Function::kSilu ? cuda::supports_linear_wgmma(op.factors(), device) : needs("SiLU");
           },
       .candidates = [](const GatedLinear&, const DeviceInfo&) { return cuda::kSwigluWgmmaCandidates; },
       .launch = [](const GatedLinear& op,
                    const LaunchContext& context) { cuda::launch_swiglu_wgmma(op.factors(), op.y, context); }},
      {.name = "tensor_core",
       .supports = cuda::supports_gated_linear_tensor_core,
       .launch = cuda::launch_gated_linear_tensor_core},
      {.name = "in_turn",
       .workspace_bytes = factors_bytes,
       .launch = launch_gemm_then_gate<launch_plainest_on_gpu<Linear>>},
  };
  return kTable;
}

}  // namespace floorline
