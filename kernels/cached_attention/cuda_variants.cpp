#include "kernels/cached_attention/cuda_variants.h"

namespace floorline {

Variants<CachedAttention> CachedAttention::cuda_variants() {
  static constexpr Variant<CachedAttention> kTable[] = {
      {.name = "flash_decoding",
       .supports = cuda::supports_cached_attention_split_keys,
       .candidates = cuda::cached_attention_flash_decoding_candidates,
       .workspace_bytes = cuda::cached_attention_flash_decoding_workspace_bytes,
       .launch = cuda::launch_cached_attention_flash_decoding},
      {.name = "split_keys",
       .supports = cuda::supports_cached_attention_split_keys,
       .launch = cuda::launch_cached_attention_split_keys},
      {.name = "stored_scores",
       .workspace_bytes = cuda::cached_attention_stored_scores_workspace_bytes,
       .launch = cuda::launch_cached_attention_stored_scores},
  };
  return kTable;
}

}  // namespace floorline
