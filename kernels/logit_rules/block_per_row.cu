// y = logits, after the rules
// Mapping:  a block widens a row, 16 bytes a thread. Then its threads share out the tokens that each rule names, with a
//           barrier between rules.
// Numerics: fp32, with biases and decay in fp64.

#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/logit_rules/row_rules.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kThreadsForRules = 512;

template <typename T>
__global__ void __launch_bounds__(kThreadsForRules, 1) logit_rules_block_per_row(LogitRules op, float* workspace) {
  using Team = BlockTeam<kThreadsForRules>;
  Team::for_each(ceil_div(op.y.width, kPackSize<T>), [&](int number) {
    const int column = number * kPackSize<T>;
    const Pack<T> pack = load_pack<T>(op.logits, blockIdx.x, column);
#pragma unroll
    for (int i = 0; i < kPackSize<T>; i += kPackSize<float>) {
      const float widened[] = {pack[i], pack[i + 1], pack[i + 2], pack[i + 3]};
      store_pack(op.y.row<float>(blockIdx.x) + column + i, widened);
    }
  });
  RowRules<Team>(op, blockIdx.x, workspace).apply();
}

size_t logit_rules_workspace_bytes(const LogitRules& op, const DeviceInfo&) {
  return sizeof(float) * op.y.rows * rule_scratch_size(op);
}

void launch_logit_rules(const LogitRules& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.y.rows), .block = dim3(kThreadsForRules)};
  with_type(op.logits.dtype, [&]<typename T>() {
    launch(logit_rules_block_per_row<T>, shape, context, op, reinterpret_cast<float*>(context.workspace));
  });
}

}  // namespace

Variants<LogitRules> LogitRules::cuda_variants() {
  static constexpr Variant<LogitRules> kTable[] = {
      {.name = "block_per_row", .workspace_bytes = logit_rules_workspace_bytes, .launch = launch_logit_rules}};
  return kTable;
}

}  // namespace floorline
