#include "kernels/cuda/status.h"

#include "base/error.h"

namespace floorline::cuda {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a later, unrelated check would report this one again.
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kTooLarge : ErrorKind::kFailure,
       "CUDA failed while {}: {} ({}).", action, cudaGetErrorString(status), cudaGetErrorName(status));
}

}  // namespace floorline::cuda
