// y = logits / temperature, with -infinity for what the filters drop
// Mapping:  a block for a row, which stays in cache from one sweep to the next.
// Numerics: probabilities and their sums are fp64. Scores are compared exactly.

#include "kernels/cuda/block_team.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/logit_filter/row_filter.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kThreadsForFilters = 512;

template <typename T>
__global__ void __launch_bounds__(kThreadsForFilters, 1) logit_filter_block_per_row(LogitFilter op) {
  RowFilter<BlockTeam<kThreadsForFilters>>::apply(op, blockIdx.x,
                                                  [&](int id) { return load_element<T>(op.logits, blockIdx.x, id); });
}

void launch_logit_filter(const LogitFilter& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.y.rows), .block = dim3(kThreadsForFilters)};
  with_type(op.logits.dtype, [&]<typename T>() { launch(logit_filter_block_per_row<T>, shape, context, op); });
}

}  // namespace

Variants<LogitFilter> LogitFilter::cuda_variants() {
  static constexpr Variant<LogitFilter> kTable[] = {{.name = "block_per_row", .launch = launch_logit_filter}};
  return kTable;
}

}  // namespace floorline
