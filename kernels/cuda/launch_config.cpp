#include "kernels/cuda/launch_config.h"

#include <fmt/core.h>

#include <iterator>
#include <map>
#include <mutex>
#include <utility>

#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

// A block gets 48 KiB, static and dynamic together, unless its kernel opts in to more. The allowance only ever grows,
// since another thread may be about to launch the same kernel with the larger size.
void allow_shared_memory(const void* kernel, int device, size_t bytes) {
  static std::mutex mutex;
  static std::map<std::pair<const void*, int>, size_t> allowances;

  const std::scoped_lock lock(mutex);
  size_t& allowed = allowances[{kernel, device}];
  if (bytes <= allowed) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        fmt::format("allowing a kernel {} bytes of shared memory", bytes));
  allowed = bytes;
}

// A multiprocessor can divide its memory anew only while it is idle. If a small kernel held all of it as L1, the GEMM
// that starts beside it would crowd onto the others. A large kernel needs that L1 for its loads in flight.
bool makes_room(const LaunchShape& shape, const DeviceInfo& device) {
  return shape.precedes_gemm && device.cuda_version >= 12060 &&
         int64_t{shape.grid.x} * shape.grid.y * shape.grid.z <= 4 * device.multiprocessors;
}

}  // namespace

cudaLaunchConfig_t configure_launch(const void* kernel, const LaunchShape& shape, const LaunchContext& context) {
  if (shape.shared_bytes > 0) allow_shared_memory(kernel, context.device.index, shape.shared_bytes);
  static cudaLaunchAttribute attributes[] = {
      {.id = cudaLaunchAttributeProgrammaticStreamSerialization, .val = {.programmaticStreamSerializationAllowed = 1}},
#if CUDART_VERSION >= 12060
      {.id = cudaLaunchAttributePreferredSharedMemoryCarveout, .val = {.sharedMemCarveout = 100}},
#endif
  };
  const unsigned count = !shape.starts_early ? 0 : makes_room(shape, context.device) ? std::size(attributes) : 1;
  return {.gridDim = shape.grid,
          .blockDim = shape.block,
          .dynamicSmemBytes = shape.shared_bytes,
          .stream = static_cast<cudaStream_t>(context.stream),
          .attrs = attributes,
          .numAttrs = count};
}

}  // namespace floorline::cuda
