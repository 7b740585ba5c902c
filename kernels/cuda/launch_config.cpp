#include "kernels/cuda/launch_config.h"

#include <fmt/core.h>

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
// that starts beside it would crowd onto the others. A large one needs that L1 for its loads in flight.
void hint_at_shared_memory(const void* kernel, const LaunchShape& shape, const DeviceInfo& device) {
  const bool is_small = int64_t{shape.grid.x} * shape.grid.y * shape.grid.z <= int64_t{4} * device.multiprocessors;
  const int carveout = is_small && shape.starts_early ? cudaSharedmemCarveoutMaxShared : cudaSharedmemCarveoutDefault;

  static std::mutex mutex;
  static std::map<std::pair<const void*, int>, int> hints;
  const std::scoped_lock lock(mutex);
  int& hinted = hints.try_emplace({kernel, device.index}, cudaSharedmemCarveoutDefault).first->second;
  if (std::exchange(hinted, carveout) != carveout)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, carveout),
          "dividing a kernel's memory between L1 and shared memory");
}

}  // namespace

cudaLaunchConfig_t configure_launch(const void* kernel, const LaunchShape& shape, const LaunchContext& context) {
  if (shape.shared_bytes > 0) allow_shared_memory(kernel, context.device.index, shape.shared_bytes);
  if (shape.precedes_gemm) hint_at_shared_memory(kernel, shape, context.device);
  static cudaLaunchAttribute early_start{.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                         .val = {.programmaticStreamSerializationAllowed = 1}};
  return {.gridDim = shape.grid,
          .blockDim = shape.block,
          .dynamicSmemBytes = shape.shared_bytes,
          .stream = static_cast<cudaStream_t>(context.stream),
          .attrs = &early_start,
          .numAttrs = shape.starts_early ? 1U : 0U};
}

}  // namespace floorline::cuda
