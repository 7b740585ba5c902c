// y = a + b, or a * b
// Mapping:  a thread takes 16 bytes of each, so a warp reads and writes 512 in a row.
// Numerics: the result is fp32, rounded once.

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/elementwise/elementwise.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T, Arithmetic kArithmetic>
__device__ __forceinline__ void combine_packs(const Elementwise<kArithmetic>& op) {
  const auto [row, column] = pack_of_thread<T>();
  if (row >= op.y.rows || column >= op.y.width) return;

  const Pack<T> a = load_pack<T>(op.a, row, column);
  const Pack<T> b = load_pack<T>(op.b, row, column);
  float results[kPackSize<T>];
  for (int i = 0; i < kPackSize<T>; ++i) results[i] = kArithmetic == Arithmetic::kAdd ? a[i] + b[i] : a[i] * b[i];
  store_pack(op.y.template row<T>(row) + column, results);
}

// Two kernels, so that a profiler names each for its op.
template <typename T>
__global__ void add_thread_per_pack(Add op) {
  combine_packs<T>(op);
}

template <typename T>
__global__ void multiply_thread_per_pack(Multiply op) {
  combine_packs<T>(op);
}

void launch_add(const Add& op, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() { launch(add_thread_per_pack<T>, thread_per_pack<T>(op.y), context, op); });
}

void launch_multiply(const Multiply& op, const LaunchContext& context) {
  with_type(op.y.dtype,
            [&]<typename T>() { launch(multiply_thread_per_pack<T>, thread_per_pack<T>(op.y), context, op); });
}

}  // namespace

template <>
Variants<Add> Add::cuda_variants() {
  static constexpr Variant<Add> kTable[] = {{.name = "thread_per_pack", .launch = launch_add}};
  return kTable;
}

template <>
Variants<Multiply> Multiply::cuda_variants() {
  static constexpr Variant<Multiply> kTable[] = {{.name = "thread_per_pack", .launch = launch_multiply}};
  return kTable;
}

}  // namespace floorline
