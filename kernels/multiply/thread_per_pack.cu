// y = a * b
// Mapping:  a thread takes 16 bytes of each, so a warp reads and writes 512 in a row.
// Numerics: the product is fp32, rounded once.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/multiply/multiply.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void multiply_thread_per_pack(Multiply op) {
  const auto [row, column] = pack_of_thread<T>();
  if (row >= op.y.rows || column >= op.y.width) return;

  const Pack<T> a = load_pack<T>(op.a, row, column);
  const Pack<T> b = load_pack<T>(op.b, row, column);
  float products[kPackSize<T>];
  for (int i = 0; i < kPackSize<T>; ++i) products[i] = a[i] * b[i];
  store_pack(op.y.row<T>(row) + column, products);
}

void launch_multiply(const Multiply& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch(multiply_thread_per_pack<T>, thread_per_pack<T>(op.y), context, op); });
}

}  // namespace

Variants<Multiply> Multiply::cuda_variants() {
  static constexpr Variant<Multiply> kTable[] = {{.name = "thread_per_pack", .launch = launch_multiply}};
  return kTable;
}

}  // namespace floorline
