#include "kernels/device.h"

#include <cuda_profiler_api.h>

#include <mutex>

#include "base/error.h"
#include "kernels/activity.h"
#include "kernels/cuda/ceiling_kernels.h"
#include "kernels/cuda/cublas_lt.h"
#include "kernels/cuda/cudnn.h"
#include "kernels/cuda/device/ceilings.h"
#include "kernels/cuda/library.h"
#include "kernels/cuda/nvml.h"
#include "kernels/cuda/status.h"
#include "kernels/cuda/stream.h"
#include "kernels/cuda/wgmma_layout.h"

#ifdef FLOORLINE_CUPTI
#include "kernels/cuda/cupti.h"
#endif

namespace floorline {
namespace cuda {
namespace {

constexpr int kOldestComputeCapability = 75;

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string library_version_text(size_t version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

double mebibytes(size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

// The newest CUDA that the driver runs, or 0 if there is no driver.
int driver_version() {
  int version = 0;
  check(cudaDriverGetVersion(&version), "asking for the driver's version");
  return version;
}

int count_gpus() {
  if (driver_version() == 0)
    fail(ErrorKind::kNoGpu, "no NVIDIA driver was found. Install one, or in a container pass the GPU through.");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    fail(
        "the NVIDIA driver is too old. Expected one for CUDA {}, found one for CUDA {}. Update it, or build with an "
        "older toolkit.",
        version_text(CUDART_VERSION), version_text(driver_version()));
  if (status == cudaErrorSystemDriverMismatch || status == cudaErrorCompatNotSupportedOnDevice)
    fail("the NVIDIA driver's library and kernel module differ in version. If it was just updated, restart.");
  if (status == cudaErrorNoDevice)
    fail(ErrorKind::kNoGpu, "the NVIDIA driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
  check(status, "looking for GPUs");
  return count;
}

DeviceInfo describe_gpu(int index) {
  if (const int count = count_gpus(); index < 0 || index >= count)
    fail("there is no GPU {}. Expected an index from 0 to {}. Check nvidia-smi and CUDA_VISIBLE_DEVICES.", index,
         count - 1);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the GPU's properties");
  return {.kind = DeviceKind::kCuda,
          .name = properties.name,
          .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
          .cache_bytes = properties.l2CacheSize,
          .index = index,
          .compute_capability = properties.major * 10 + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .emulated = is_emulated()};
}

// Otherwise the first launch would fail, after the model had loaded, and with no word of the remedy.
cudaFuncAttributes require_code_for(const DeviceInfo& gpu) {
  if (gpu.compute_capability < kOldestComputeCapability)
    fail("GPU {} is too old. Expected sm_{} or later, found sm_{} ({}). Use another GPU, or the CPU.", gpu.index,
         kOldestComputeCapability, gpu.compute_capability, gpu.name);

  cudaFuncAttributes code{};
  const cudaError_t status = load_a_kernel(code);
  const bool has_none = status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
                        status == cudaErrorUnsupportedPtxVersion;
  if (!has_none) check(status, "loading the kernels");

  // The driver would compile sm_75's PTX for a later GPU, but in that the variants for sm_80 are traps.
  if (has_none || (gpu.compute_capability >= 80 && code.ptxVersion < 80))
    fail("this build has no code for GPU {} ({}). Configure with -DCMAKE_CUDA_ARCHITECTURES={}{} and build again.",
         gpu.index, gpu.name, gpu.compute_capability, gpu.compute_capability == 90 ? "a" : "");
  return code;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int index) : info_(describe_gpu(index)) {
    select_device(index);
    const cudaFuncAttributes code = require_code_for(info_);
    info_.cuda_version = std::min(driver_version(), CUDART_VERSION);
    // Older code has no instruction to wait with, and would race. The emulator's own small GPU has one.
    info_.has_dependent_launch = code.ptxVersion >= (info_.emulated ? 80 : 90);
    info_.has_wgmma = code.maxThreadsPerBlock == kWarpgroupSize;
  }

  const DeviceInfo& info() const override { return info_; }

  std::vector<std::pair<std::string, std::string>> versions() const override {
    std::vector<std::pair<std::string, std::string>> found;
    if (const auto& release = nvml().driver_release()) found.emplace_back("nvidia_driver", *release);
    found.emplace_back("cuda_driver", version_text(driver_version()));
    found.emplace_back("cuda_runtime", version_text(CUDART_VERSION));  // It is linked statically.
    if (cublas_lt_need().empty()) found.emplace_back("cublaslt", library_version_text(cublas_lt().version()));
    if (cudnn_need().empty()) found.emplace_back("cudnn", library_version_text(cudnn().version()));
    return found;
  }

  void make_current() const override { select_device(info_.index); }

  Buffer allocate(size_t bytes) const override { return allocate_with(cudaMalloc, cudaFree, bytes, "GPU"); }

  Buffer allocate_host(size_t bytes) const override {
    return allocate_with(cudaMallocHost, cudaFreeHost, bytes, "pinned host");
  }

  std::unique_ptr<Stream> make_stream() const override { return cuda::make_stream(info_.index); }

  Ceilings measure_ceilings(Precision precision) const override { return cuda::measure_ceilings(*this, precision); }

  std::optional<Clocks> clocks() const override { return nvml().clocks(); }

  std::optional<int64_t> used_bytes() const override {
    make_current();
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "asking how much memory is free");
    return total - free;
  }

  std::unique_ptr<ActivityRecorder> record_activity() const override {
#ifdef FLOORLINE_CUPTI
    return start_cupti();
#else
    fail("this build has no CUPTI. Install its headers, and build again.");
#endif
  }

  void set_profiling(bool on) const override {
    make_current();
    check(on ? cudaProfilerStart() : cudaProfilerStop(), "starting or stopping the profiler");
  }

 private:
  Buffer allocate_with(cudaError_t (*acquire)(void**, size_t), cudaError_t (*release)(void*), size_t bytes,
                       std::string_view kind) const {
    make_current();
    void* memory = nullptr;
    const cudaError_t status = acquire(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail(ErrorKind::kTooLarge,
           "{}: out of {} memory while allocating {:.1f} MiB. Use a smaller batch, or stop what else is using it.",
           info_.name, kind, mebibytes(bytes));
    }
    check(status, "allocating memory");
    return {static_cast<std::byte*>(memory), release};
  }

  // Starting NVML takes tens of milliseconds, which a plain run should not pay.
  const Nvml& nvml() const {
    std::call_once(nvml_started_, [this] { nvml_.emplace(info_.index); });
    return *nvml_;
  }

  DeviceInfo info_;
  mutable std::once_flag nvml_started_;
  mutable std::optional<Nvml> nvml_;
};

}  // namespace
}  // namespace cuda

std::shared_ptr<const Device> open_cuda(int index) { return std::make_shared<cuda::CudaDevice>(index); }

}  // namespace floorline
