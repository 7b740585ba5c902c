// y = function(gate) * up, from the result of a plain GEMM
// Mapping: a thread takes 16 bytes of each factor.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/gated_linear/cuda_variants.h"

namespace floorline::cuda {
namespace {

template <typename T>
__global__ void gate_thread_per_pack(Operand factors, Function function, Operand y, Overlap overlap) {
  const auto [row, column] = pack_of_thread<T>();
  wait_for_earlier_kernel(overlap);
  if (row >= y.rows || column >= y.width) return;

  const Pack<T> gate = load_pack<T>(factors, row, GatedLinear::gate_row(column));
  const Pack<T> up = load_pack<T>(factors, row, GatedLinear::gate_row(column) + GatedLinear::kBand);
  float results[kPackSize<T>];
  for (int i = 0; i < kPackSize<T>; ++i) results[i] = gate[i];
  activate(function, results);
  for (int i = 0; i < kPackSize<T>; ++i) results[i] *= up[i];
  store_pack(y.row<T>(row) + column, results);
}

}  // namespace

void launch_gate(const GatedLinear& op, const Operand& factors, const LaunchContext& context) {
  with_type(op.y.dtype, [&]<typename T>() {
    launch_dependent(gate_thread_per_pack<T>, thread_per_pack<T>(op.y), context, factors, op.function, op.y);
  });
}

}  // namespace floorline::cuda
