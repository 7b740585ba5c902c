#include "kernels/linear/cuda_variants.h"

#include "kernels/linear/partial_sums.h"

namespace floorline {

// cuBLASLt comes first: a hand-written product takes its place only where tuning has timed it faster.
Variants<Linear> Linear::cuda_variants() {
  static constexpr Variant<Linear> kTable[] = {
      {.name = "cublaslt",
       .origin = Origin::kLibrary,
       .supports = cuda::supports_linear_cublaslt,
       .candidates = cuda::linear_cublaslt_candidates,
       .workspace_bytes = cuda::linear_cublaslt_workspace_bytes,
       .prepare = cuda::prepare_linear_cublaslt,
       .launch = cuda::launch_linear_cublaslt},
      {.name = "matrix_vector",
       .supports = cuda::supports_linear_matrix_vector,
       .candidates = cuda::linear_matrix_vector_candidates,
       .launch = cuda::launch_linear_matrix_vector},
      {.name = "skinny",
       .supports = cuda::supports_linear_skinny,
       .candidates = cuda::linear_skinny_candidates,
       .workspace_bytes = cuda::linear_skinny_workspace_bytes,
       .launch = cuda::launch_linear_skinny},
      {.name = "wgmma",
       .supports = cuda::supports_linear_wgmma,
       .candidates = cuda::linear_wgmma_candidates,
       .launch = cuda::launch_linear_wgmma},
      {.name = "tensor_core",
       .supports = cuda::supports_linear_tensor_core,
       .candidates = [](const Linear&, const DeviceInfo&) { return cuda::kTensorCoreTileSizes; },
       .launch = cuda::launch_linear_tensor_core},
      {.name = "split_k",
       .supports = [](const Linear& op, const DeviceInfo& device) { return cuda::kSplitK.supports(op, device); },
       .candidates = [](const Linear&, const DeviceInfo&) { return cuda::kSplitK.candidates; },
       .workspace_bytes = [](const Linear& op,
                             const DeviceInfo& device) { return cuda::kSplitK.workspace_bytes(op, device); },
       .launch =
           [](const Linear& op, const LaunchContext& context) {
             cuda::add_partial_sums(op, cuda::kSplitK.launch(op, context), context);
           }},
      {.name = "tiled", .launch = cuda::launch_linear_tiled},
  };
  return kTable;
}

}  // namespace floorline
