// Stand-ins for the CUDA runtime's errors, device and launches. Its other functions that floorline calls are in
// runtime_memory.cpp and runtime_streams.cpp. Calling any other is a link error.

#include "tests/emulator/runtime.h"

#include <cuda_profiler_api.h>

#include "kernels/cuda/wgmma_layout.h"
#include "tests/emulator/device_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/runtime_state.h"
#include "tests/emulator/scheduler.h"

namespace floorline::emulator {
namespace {

cudaError_t check_size(std::string_view what, dim3 size, dim3 limit) {
  if (size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z) return cudaSuccess;
  return refuse(cudaErrorInvalidConfiguration, "{}: expected 1x1x1 to {}x{}x{}, found {}x{}x{}", what, limit.x, limit.y,
                limit.z, size.x, size.y, size.z);
}

}  // namespace

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread) {
  const auto lock = lock_runtime();
  if (const auto status = check_size("grid", config.gridDim, {0x7FFFFFFF, 65535, 65535})) return status;
  if (const auto status = check_size("block", config.blockDim, {1024, 1024, 64})) return status;
  if (const unsigned threads = config.blockDim.x * config.blockDim.y * config.blockDim.z; threads > 1024)
    return refuse(cudaErrorInvalidConfiguration, "block: expected at most 1024 threads, found {}", threads);

  const auto allowance = runtime().allowed_shared_bytes.find(kernel);
  const bool opted_in = allowance != runtime().allowed_shared_bytes.end();
  if (const size_t allowed = opted_in ? allowance->second : kDefaultSharedBytes; config.dynamicSmemBytes > allowed)
    return refuse(cudaErrorInvalidValue, "dynamic shared memory: expected at most {} bytes, found {}", allowed,
                  config.dynamicSmemBytes);

  const bool starts_early = config.numAttrs > 0;
  if (config.numAttrs > 1 || (starts_early && config.attrs->id != cudaLaunchAttributeProgrammaticStreamSerialization))
    return refuse(cudaErrorNotSupported, "that launch attribute is not modelled");

  Grid grid{.blocks = config.gridDim,
            .threads = config.blockDim,
            .dynamic_shared_bytes = config.dynamicSmemBytes,
            .shared_limit_bytes = opted_in ? machine().most_shared_bytes : kDefaultSharedBytes,
            .starts_early = starts_early,
            .kernel = std::move(thread)};
  const auto run = [grid = std::move(grid)] {
    const Fault fault = run_grid(grid);
    const Fault overrun = device_memory().take_overrun();
    return fault ? fault : overrun;
  };
  const Operation operation{
      .code = kernel, .grid = config.gridDim, .block = config.blockDim, .bytes = config.dynamicSmemBytes};
  return enqueue_by(Call::kLaunch, config.stream, {.run = run, .operation = operation});
}

cudaError_t queue_library_kernel(cudaStream_t stream, const char* name, std::function<void()> work) {
  return queue_work(Call::kDriverLaunch, stream, {.name = name}, std::move(work));
}

}  // namespace floorline::emulator

using namespace floorline::emulator;

// Errors

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t /*status*/) { return last_explanation.data(); }
const char* cudaGetErrorName(cudaError_t /*status*/) { return "in the emulator"; }

// The GPU

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver_version / 1000 < CUDART_VERSION / 1000) return refuse(cudaErrorInsufficientDriver, "old driver");
  if (machine().driver_status != cudaSuccess) return refuse(machine().driver_status, "the driver did not start");
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  return index == 0 ? cudaSuccess : refuse(cudaErrorInvalidDevice, "no GPU {}", index);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  *properties = {};
  machine().gpu_name.copy(properties->name, sizeof properties->name - 1);
  properties->totalGlobalMem = kMemoryBytes;
  properties->l2CacheSize = 256 << 10;
  properties->major = machine().compute_capability / 10;
  properties->minor = machine().compute_capability % 10;
  properties->multiProcessorCount = machine().multiprocessors;
  return cudaSetDevice(index);
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int capacity, int index) {
  *fmt::format_to_n(text, capacity - 1, "0000:{:02X}:00.0", index).out = 0;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  *attributes = {};
  attributes->ptxVersion = machine().compiled_for;
  attributes->maxThreadsPerBlock =
      machine().has_wgmma ? floorline::cuda::kWarpgroupSize : kLanes;  // Of the one kernel asked about.
  if (machine().compiled_for > machine().compute_capability) return refuse(cudaErrorNoKernelImageForDevice, "no code");
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;  // A hint, about speed alone.
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
    return refuse(cudaErrorNotSupported, "that attribute is not modelled");
  if (static_cast<size_t>(value) > machine().most_shared_bytes)
    return refuse(cudaErrorInvalidValue, "a block can have at most {} bytes", machine().most_shared_bytes);
  const auto lock = lock_runtime();
  runtime().allowed_shared_bytes[kernel] = value;
  return cudaSuccess;
}

cudaError_t cudaProfilerStart() { return capturing_stream ? spoil_capture("start the profiler") : cudaSuccess; }
cudaError_t cudaProfilerStop() { return capturing_stream ? spoil_capture("stop the profiler") : cudaSuccess; }
