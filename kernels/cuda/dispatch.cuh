#pragma once

// From values known at run time to the kernel instantiation for them.

#include "kernels/cuda/simt.cuh"
#include "weights/dtype.h"

namespace floorline::cuda {

// What mma_16x8x16 and cp.async need.
inline Support has_tensor_cores(DType dtype, const DeviceInfo& device) {
  if (dtype == DType::kF32) return needs("fp16 or bf16");
  return device.compute_capability >= 80 ? supported() : needs("compute capability 8.0");
}

inline Support has_wgmma(DType dtype, const DeviceInfo& device) {
  return device.has_wgmma ? has_tensor_cores(dtype, device) : needs("compute capability 9.0, and a build for sm_90a");
}

// with_type(dtype, [&]<typename T>() { launch(kernel<T>, ...); });
template <typename Action>
void with_16_bit_type(DType dtype, const Action& action) {
  if (dtype == DType::kF16) return action.template operator()<__half>();
  action.template operator()<__nv_bfloat16>();
}

template <typename Action>
void with_type(DType dtype, const Action& action) {
  if (dtype == DType::kF32) return action.template operator()<float>();
  with_16_bit_type(dtype, action);
}

// Takes the first bound that holds `size`, or else the last: with_bound<32, 64>(size, [&]<int kBound>() { ... });
template <int kBound, int... kLarger, typename Action>
void with_bound(int size, const Action& action) {
  if constexpr (sizeof...(kLarger) > 0) {
    if (size > kBound) return with_bound<kLarger...>(size, action);
  }
  action.template operator()<kBound>();
}

}  // namespace floorline::cuda
