#include "kernels/conv/cuda_variants.h"

namespace floorline {

Variants<Conv> Conv::cuda_variants() {
  static constexpr Variant<Conv> kTable[] = {
      {.name = "cudnn",
       .origin = Origin::kLibrary,
       .supports = cuda::supports_conv_cudnn,
       .workspace_bytes = cuda::conv_cudnn_workspace_bytes,
       .prepare = cuda::prepare_conv_cudnn,
       .launch = cuda::launch_conv_cudnn},
      {.name = "implicit_gemm", .launch = cuda::launch_conv_implicit_gemm},
  };
  return kTable;
}

}  // namespace floorline
