// y[r, :] = x[parents[r], :]; y[r, positions[r]] = values[r]
// Mapping: a thread has one column of one prompt's beams. It reads them all before it writes any, so y may be x.

#include "kernels/cuda/simt.cuh"
#include "kernels/extend/extend.h"

namespace floorline {
namespace {

using namespace cuda;

constexpr int kColumnsToExtend = 128;

__global__ void extend_thread_per_column(Extend op, int32_t* workspace) {
  const int column = blockIdx.y * kColumnsToExtend + threadIdx.x;
  if (column >= op.y.width) return;
  for (int row = blockIdx.x; row < op.y.rows; row += op.prompts())
    workspace[op.y.offset(row, column)] = op.element(row, column);
  for (int row = blockIdx.x; row < op.y.rows; row += op.prompts())
    op.y.row<int32_t>(row)[column] = workspace[op.y.offset(row, column)];
}

size_t extend_workspace_bytes(const Extend& op, const DeviceInfo&) { return op.y.aligned_bytes(); }

void launch_extend(const Extend& op, const LaunchContext& context) {
  const LaunchShape shape{.grid = dim3(op.prompts(), ceil_div(op.y.width, kColumnsToExtend)),
                          .block = dim3(kColumnsToExtend)};
  launch(extend_thread_per_column, shape, context, op, reinterpret_cast<int32_t*>(context.workspace));
}

}  // namespace

Variants<Extend> Extend::cuda_variants() {
  static constexpr Variant<Extend> kTable[] = {
      {.name = "thread_per_column", .workspace_bytes = extend_workspace_bytes, .launch = launch_extend}};
  return kTable;
}

}  // namespace floorline
