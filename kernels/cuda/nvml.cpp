#include "kernels/cuda/nvml.h"

#include <array>

#include "kernels/cuda/library.h"
#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

constexpr int kProcessorClock = 1;
constexpr int kMemoryClock = 2;

// A hardware slowdown, two for heat, and the power brake. Idling and clocks set by hand do not count. Nor does the
// software power cap, which sets the usual speed of a loaded T4 or L4: runs under it are the ones to keep.
constexpr unsigned long long kThrottlingReasons = 0x8 | 0x20 | 0x40 | 0x80;

template <typename... Arguments>
bool call(const SymbolLookup& library, const char* symbol, Arguments... arguments) {
  int (*function)(Arguments...) = nullptr;
  return find_function(library, symbol, function) && function(arguments...) == 0;
}

}  // namespace

Nvml::Nvml(int device_index) {
  const SymbolLookup library = open_library("libnvidia-ml.so.1");
  if (!library || !call(library, "nvmlInit_v2")) return;

  std::array<char, 80> text{};
  if (call(library, "nvmlSystemGetDriverVersion", text.data(), unsigned{text.size()})) driver_release_ = text.data();

  // CUDA and NVML number the GPUs differently, but agree on where each sits.
  check(cudaDeviceGetPCIBusId(text.data(), text.size(), device_index), "reading the GPU's bus address");
  if (!call<const char*>(library, "nvmlDeviceGetHandleByPciBusId_v2", text.data(), &gpu_)) return;
  if (unsigned milliwatts = 0; call(library, "nvmlDeviceGetPowerManagementLimit", gpu_, &milliwatts))
    power_limit_watts_ = milliwatts / 1e3;
  find_function(library, "nvmlDeviceGetPerformanceState", read_performance_state_);
  find_function(library, "nvmlDeviceGetClockInfo", read_clock_);
  if (!find_function(library, "nvmlDeviceGetCurrentClocksEventReasons", read_slowdown_reasons_))
    find_function(library, "nvmlDeviceGetCurrentClocksThrottleReasons", read_slowdown_reasons_);  // Before driver 535.
}

std::optional<Clocks> Nvml::clocks() const {
  if (!read_clock_ || !read_slowdown_reasons_) return std::nullopt;
  unsigned processor_mhz = 0;
  unsigned memory_mhz = 0;
  unsigned long long reasons = 0;
  if (read_clock_(gpu_, kProcessorClock, &processor_mhz) != 0 || read_clock_(gpu_, kMemoryClock, &memory_mhz) != 0 ||
      read_slowdown_reasons_(gpu_, &reasons) != 0)
    return std::nullopt;
  int state = 0;
  const bool has_state = read_performance_state_ && read_performance_state_(gpu_, &state) == 0;
  return Clocks{.processor_mhz = static_cast<int>(processor_mhz),
                .memory_mhz = static_cast<int>(memory_mhz),
                .throttled = (reasons & kThrottlingReasons) != 0,
                .power_limit_watts = power_limit_watts_,
                .performance_state = has_state ? std::optional(state) : std::nullopt};
}

}  // namespace floorline::cuda
