#include "kernels/rotary/cuda_variants.h"

namespace floorline {

Variants<Rotary> Rotary::cuda_variants() {
  static constexpr Variant<Rotary> kTable[] = {
      {.name = "pack_pairs", .supports = cuda::supports_rotary_pack_pairs, .launch = cuda::launch_rotary_pack_pairs},
      {.name = "warp_per_head", .launch = cuda::launch_rotary_warp_per_head},
  };
  return kTable;
}

}  // namespace floorline
