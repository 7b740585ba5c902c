// y[r, :] = x[indices[r], :]
// Mapping: a thread copies 16 bytes, as they are.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/gather/gather.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void gather_thread_per_pack(Gather op, Overlap overlap) {
  wait_for_earlier_kernel(overlap);
  const auto [row, column] = pack_of_thread<T>();
  if (row >= op.y.rows || column >= op.y.width) return;

  store_16_bytes(op.y.row<T>(row) + column, load_16_bytes(op.x.row<T>(op.indices.index(row)) + column));
}

void launch_thread_per_pack(const Gather& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch_dependent(gather_thread_per_pack<T>, thread_per_pack<T>(op.y), context, op); });
}

}  // namespace

Variants<Gather> Gather::cuda_variants() {
  static constexpr Variant<Gather> kTable[] = {{.name = "thread_per_pack", .launch = launch_thread_per_pack}};
  return kTable;
}

}  // namespace floorline
