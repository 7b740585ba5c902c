#include "kernels/choose/cuda_variants.h"

namespace floorline {

Variants<Choose> Choose::cuda_variants() {
  static constexpr Variant<Choose> kTable[] = {
      {.name = "split_row",
       .candidates = cuda::choose_split_row_candidates,
       .workspace_bytes = cuda::choose_split_row_workspace_bytes,
       .launch = cuda::launch_choose_split_row},
      {.name = "block_per_row", .launch = cuda::launch_choose_block_per_row},
  };
  return kTable;
}

}  // namespace floorline
