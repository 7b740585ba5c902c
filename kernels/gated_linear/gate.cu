// y = function(gate) * up, from the result of a plain GEMM
// Mapping: a thread takes 16 bytes of each factor.

#include "kernels/activation/function.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/mapping.cuh"
#include "kernels/gated_linear/gated_linear.h"

namespace floorline {
namespace {

using namespace cuda;

template <typename T>
__global__ void gate_thread_per_pack(Operand factors, Function function, Operand y) {
  const auto [row, column] = pack_of_thread<T>();
  if (row >= y.rows || column >= y.width) return;

  const Pack<T> gate = load_pack<T>(factors, row, GatedLinear::gate_row(column));
  const Pack<T> up = load_pack<T>(factors, row, GatedLinear::gate_row(column) + GatedLinear::kBand);
  float results[kPackSize<T>];
  for (int i = 0; i < kPackSize<T>; ++i) results[i] = gate[i];
  activate(function, results);
  for (int i = 0; i < kPackSize<T>; ++i) results[i] *= up[i];
  store_pack(y.row<T>(row) + column, results);
}

size_t factors_bytes(const GatedLinear& op, const DeviceInfo&) { return op.factors().y.aligned_bytes(); }

void launch_gemm_then_gate(const GatedLinear& op, const LaunchContext& context) {
  const Linear gemm = op.factors(context.workspace);
  launch_plainest_on_gpu(gemm, context);
  with_type(op.y.dtype, [&]<typename T>() {
    launch(gate_thread_per_pack<T>, thread_per_pack<T>(op.y), context, gemm.y, op.function, op.y);
  });
}

}  // namespace

Variants<GatedLinear> GatedLinear::cuda_variants() {
  static constexpr Variant<GatedLinear> kTable[] = {
      {.name = "in_turn", .workspace_bytes = factors_bytes, .launch = launch_gemm_then_gate}};
  return kTable;
}

}  // namespace floorline
