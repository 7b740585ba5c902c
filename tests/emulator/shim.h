#pragma once

// Lets a C++ compiler build a .cu file: it is included ahead of the file's first line. It has what nvcc would provide,
// and a host body for all that <floorline/simt.cuh> and the headers in kernels/cuda keep under __CUDACC__. What touches
// a kernel's memory is inline, where the sanitizers watch it as part of the kernel.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <source_location>
#include <type_traits>

#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/hopper_shim.h"
#include "tests/emulator/runtime.h"
#include "tests/emulator/scheduler.h"
#include "tests/emulator/warp.h"

namespace floorline::emulator {

using Site = std::source_location;

template <typename... Parameters, typename... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                          const Arguments&... arguments) {
  return [&](Parameters... copies) {
    return queue_kernel(*config, reinterpret_cast<const void*>(kernel), [=] { kernel(copies...); });
  }(arguments...);
}

inline void require_whole_warp(unsigned mask) {
  if (mask != 0xFFFFFFFF) fault("names only part of its warp, which the emulator does not model");
}

inline void require_alignment(const void* address) {
  if (reinterpret_cast<uintptr_t>(address) % 16 != 0) fault("moves 16 bytes at an address that is misaligned");
}

inline void require_shared(const void* address) {
  if (!is_shared_memory(address, 16)) fault("gives cp.async or ldmatrix an address outside its shared memory");
}

template <typename T>
T shuffle_value(unsigned mask, T value, int source_lane, Site site) {
  require_whole_warp(mask);
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return std::bit_cast<T>(static_cast<Bits>(shuffle(std::bit_cast<Bits>(value), source_lane % kLanes, site)));
}

}  // namespace floorline::emulator

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.

#define FLOORLINE_EMULATED
#define __launch_bounds__(...)
#undef __shared__  // CUDA's headers make it nothing, which would give each thread a copy of its own.
#define __shared__ static_assert(false, "declare shared memory with FL_SHARED or dynamic_shared");
#define cudaLaunchKernelEx ::floorline::emulator::launch_kernel

inline void __syncthreads(std::source_location site = std::source_location::current()) {
  floorline::emulator::synchronize_block(site);
}

inline void __syncwarp(unsigned mask = 0xFFFFFFFF, std::source_location site = std::source_location::current()) {
  floorline::emulator::require_whole_warp(mask);
  floorline::emulator::synchronize_warp(site);
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source_lane, std::source_location site = std::source_location::current()) {
  return floorline::emulator::shuffle_value(mask, value, source_lane, site);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, std::source_location site = std::source_location::current()) {
  return floorline::emulator::shuffle_value(mask, value, floorline::emulator::lane() ^ lane_mask, site);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, int by, std::source_location site = std::source_location::current()) {
  const int lane = floorline::emulator::lane();
  return floorline::emulator::shuffle_value(mask, value, lane + by < floorline::emulator::kLanes ? lane + by : lane,
                                            site);
}

template <typename T>
T __shfl_up_sync(unsigned mask, T value, int by, std::source_location site = std::source_location::current()) {
  const int lane = floorline::emulator::lane();
  return floorline::emulator::shuffle_value(mask, value, lane >= by ? lane - by : lane, site);
}

inline unsigned __ballot_sync(unsigned mask, int vote, std::source_location site = std::source_location::current()) {
  floorline::emulator::require_whole_warp(mask);
  return floorline::emulator::ballot(vote != 0, site);
}

#define __expf expf
#define __logf logf
template <typename T>
T __ldg(const T* from) {
  return *from;
}
template <typename T>
T __ldcg(const T* from) {
  if (reinterpret_cast<uintptr_t>(from) % alignof(T) != 0)
    floorline::emulator::fault("gives __ldcg a misaligned address");
  T value;
  std::memcpy(&value, from, sizeof value);  // Kernels read 16-bit values as uint4.
  return value;
}
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }

// NOLINTEND(bugprone-reserved-identifier)

template <typename T>
T atomicAdd(T* sum, std::type_identity_t<T> term) {  // NOLINT(readability-identifier-naming)
  return std::atomic_ref(*sum).fetch_add(term, std::memory_order_relaxed);
}

inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = static_cast<float>(std::sin(M_PI * x));
  *cosine = static_cast<float>(std::cos(M_PI * x));
}
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a < b ? b : a; }

// The address of a static variable tells one declaration from another, and one instance of a template from the next.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name.
#define FL_SHARED(Type, name)                             \
  static char name##_key;                                 \
  auto& name = *static_cast<std::type_identity_t<Type>*>( \
      ::floorline::emulator::static_shared_memory(&name##_key, sizeof(Type)))
// NOLINTEND(bugprone-macro-parentheses)

namespace floorline::cuda {

template <typename T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared_memory());
}

inline uint4 load_16_bytes(const void* from) {
  emulator::require_alignment(from);
  uint4 bytes;
  std::memcpy(&bytes, __builtin_assume_aligned(from, 16), sizeof bytes);
  return bytes;
}

inline void store_16_bytes(void* to, uint4 bytes) {
  emulator::require_alignment(to);
  std::memcpy(__builtin_assume_aligned(to, 16), &bytes, sizeof bytes);
}

inline float exp2_approx(float x) { return x < -126 ? 0 : std::exp2(x); }

// Until a wait delivers the data, the destination holds poison.
inline void copy_async_16(void* shared, const void* global, bool valid) {
  emulator::require_shared(shared);
  emulator::require_alignment(global);
  if (valid && !emulator::is_global_memory(global, 16))
    emulator::fault("gives cp.async a source outside global memory");
  emulator::start_copy({.bytes = valid ? load_16_bytes(global) : uint4{}, .destination = shared});
  constexpr unsigned kWord = emulator::kPoison * 0x01010101U;
  store_16_bytes(shared, {kWord, kWord, kWord, kWord});
}

inline void commit_copies() { emulator::commit_copy_group(); }

template <int kPendingGroups>
void wait_for_copies() {
  while (const auto copy = emulator::take_finished_copy(kPendingGroups)) store_16_bytes(copy->destination, copy->bytes);
}

inline void load_matrices(uint32_t (&fragments)[4], const void* shared_row,
                          emulator::Site site = emulator::Site::current()) {
  emulator::require_shared(shared_row);
  emulator::distribute_matrices(fragments, load_16_bytes(shared_row), false, site);
}

inline void load_matrices_transposed(uint32_t (&fragments)[4], const void* shared_row,
                                     emulator::Site site = emulator::Site::current()) {
  emulator::require_shared(shared_row);
  emulator::distribute_matrices(fragments, load_16_bytes(shared_row), true, site);
}

template <typename T>
void mma_16x8x16(float (&accumulator)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1,
                 emulator::Site site = emulator::Site::current()) {
  emulator::multiply_matrices(std::is_same_v<T, __half> ? DType::kF16 : DType::kBF16, accumulator, a, {b0, b1}, site);
}

}  // namespace floorline::cuda
