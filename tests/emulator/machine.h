#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "kernels/cuda/library.h"

namespace floorline::emulator {

inline constexpr size_t kDefaultSharedBytes = 48 << 10;
inline constexpr size_t kMemoryBytes = size_t{16} << 30;

enum class Order { kForward, kReverse };

// The computer that the emulator pretends to be, with one GPU. A test may change it while no other thread is using
// CUDA.
struct Machine {
  Order order = Order::kForward;  // Of blocks, and of the threads in each. FLOORLINE_EMULATOR_ORDER sets it.
  int driver_version = CUDART_VERSION;
  cudaError_t driver_status = cudaSuccess;  // What looking for GPUs gives.

  // By default a small GPU of the kind with the least shared memory of those that have mma and cp.async.
  std::string gpu_name = "CUDA emulator on the CPU";
  int compute_capability = 86;
  int multiprocessors = 4;
  size_t most_shared_bytes = 99 << 10;  // For one block.
  int compiled_for = 80;                // The architecture of the build's PTX.
  bool has_wgmma = false;               // Whether that is sm_90a.

  bool cudnn_fuses = true;  // Whether any engine takes a bias along with a convolution.
  int cupti_loses = 0;      // Of the kernels that it is about to record.
  int cupti_lead_ns = 0;    // Of the GPU's records over the host's.
  // Plays the kernel that a dependent launch overlaps. It runs from each block's start until no thread can go on.
  std::function<void(bool is_running)> earlier_grid;
  std::map<std::string, cuda::SymbolLookup, std::less<>> libraries;

  void fit_gpu(std::string_view model);  // "h100" or "t4", as FLOORLINE_EMULATOR_GPU does.
};

Machine& machine();

}  // namespace floorline::emulator
