#include "kernels/attention/cuda_variants.h"

namespace floorline {

// Ours are one algorithm, from its fastest form to its plainest. They are easiest to read from the last row up.
Variants<Attention> Attention::cuda_variants() {
  static constexpr Variant<Attention> kTable[] = {
      {.name = "wgmma",
       .supports = cuda::supports_attention_wgmma,
       .candidates = cuda::attention_wgmma_candidates,
       .launch = cuda::launch_attention_wgmma},
      {.name = "tensor_core",
       .supports = cuda::supports_attention_tensor_core,
       .candidates = cuda::attention_tensor_core_candidates,
       .launch = cuda::launch_attention_tensor_core},
      {.name = "cudnn",
       .origin = Origin::kLibrary,
       .supports = cuda::supports_attention_cudnn,
       .workspace_bytes = cuda::attention_cudnn_workspace_bytes,
       .prepare = cuda::prepare_attention_cudnn,
       .launch = cuda::launch_attention_cudnn},
      {.name = "tiled", .supports = cuda::supports_attention_tiled, .launch = cuda::launch_attention_tiled},
      {.name = "warp_per_query", .launch = cuda::launch_attention_warp_per_query},
  };
  return kTable;
}

}  // namespace floorline
