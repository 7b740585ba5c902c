// y[t, :] = normalize(the sum of the entries that t looks up) * gamma + beta, or just the sum without a gamma
// Mapping: that of the layer norm, with table rows as its terms. The sum never goes to memory.

#include "kernels/embedding/embedding.h"
#include "kernels/layer_norm/normalize.cuh"

namespace floorline {
namespace {

using namespace cuda;

__device__ __forceinline__ RowOf look_up(const Embedding::Lookup& lookup, int64_t token) {
  return {lookup.table, lookup.ids ? lookup.entry(token) : 0, lookup.scale};
}

template <typename T, int kWidth>
__global__ void embedding_warp_per_row(Embedding op, Overlap overlap) {
  const int64_t token = row_of_team();
  normalize_in_warp<T, kWidth>(op, token, overlap, [&] {
    const auto& [a, b, c] = op.lookups;
    return WarpSum<T, kWidth>({look_up(a, token), look_up(b, token), look_up(c, token)});
  });
}

void launch_warp_per_row(const Embedding& op, const LaunchContext& context) {
  with_warp_row(op.y, [&]<typename T, int kWidth>() {
    launch_dependent(embedding_warp_per_row<T, kWidth>, team_per_row<kWarpSize>(op.y), context, op);
  });
}

template <typename T>
__global__ void embedding_block_per_row(Embedding op) {
  const int64_t token = row_of_team();
  const auto& [a, b, c] = op.lookups;
  normalize_in_block<T>(op, token, {look_up(a, token), look_up(b, token), look_up(c, token)});
}

void launch_block_per_row(const Embedding& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch(embedding_block_per_row<T>, team_per_row<kRowBlockSize>(op.y), context, op); });
}

}  // namespace

Variants<Embedding> Embedding::cuda_variants() {
  static constexpr Variant<Embedding> kTable[] = {
      {.name = "warp_per_row", .supports = fits_warp_row<Embedding>, .launch = launch_warp_per_row},
      {.name = "block_per_row", .launch = launch_block_per_row},
  };
  return kTable;
}

}  // namespace floorline
