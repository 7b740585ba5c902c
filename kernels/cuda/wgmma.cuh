#pragma once

// Hopper's asynchronous product, for a warpgroup of four warps, with both factors in shared memory. Only code that is
// compiled for sm_90a has it. The emulator has a version of its own of what is under __CUDACC__.

#include "kernels/cuda/simt.cuh"
#include "kernels/cuda/wgmma_layout.h"

namespace floorline::cuda {

// The launch must ask for kSwizzleBytes more than the memory takes.
template <typename Memory>
__device__ __forceinline__ Memory& shared_aligned_for_swizzle() {
  auto* const start = dynamic_shared<std::byte>();
  return *reinterpret_cast<Memory*>(start + -shared_address(start) % kSwizzleBytes);
}

}  // namespace floorline::cuda

#ifdef __CUDACC__

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define FL_ASM_SM90A(...) asm volatile(__VA_ARGS__)
#else
#define FL_ASM_SM90A(...) __trap()
#endif

namespace floorline::cuda {

// Lets wgmma see what this thread's finished copies wrote to shared memory, once a barrier has followed.
__device__ __forceinline__ void fence_shared_for_wgmma() {
  FL_ASM_SM90A("fence.proxy.async.shared::cta;" : : : "memory");
}

// Keeps the compiler from moving an access to the accumulators past this point.
template <int kCount>
__device__ __forceinline__ void pin_accumulators(float (&accumulators)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(accumulators[i]) : : "memory");
}

// Comes before a run of products, and after any other access to their accumulators.
template <int kCount>
__device__ __forceinline__ void fence_accumulators(float (&accumulators)[kCount]) {
  pin_accumulators(accumulators);
  FL_ASM_SM90A("wgmma.fence.sync.aligned;" : : : "memory");
}

// clang-format off
#define FL_NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, " \
  "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define FL_NAMES_64 FL_NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define FL_NAMES_128 FL_NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, " \
  "%102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, " \
  "%120, %121, %122, %123, %124, %125, %126, %127"
#define FL_VALUES_4(i) "+f"(accumulators[i]), "+f"(accumulators[i + 1]), "+f"(accumulators[i + 2]), "+f"(accumulators[i + 3])
#define FL_VALUES_16(i) FL_VALUES_4(i), FL_VALUES_4(i + 4), FL_VALUES_4(i + 8), FL_VALUES_4(i + 12)
#define FL_VALUES_32(i) FL_VALUES_16(i), FL_VALUES_16(i + 16)
#define FL_VALUES_64(i) FL_VALUES_32(i), FL_VALUES_32(i + 32)
#define FL_VALUES_128(i) FL_VALUES_64(i), FL_VALUES_64(i + 64)

// The last five operands: add to the accumulators, negate neither factor, and transpose neither.
#define FL_WGMMA_OF(types, shape, count, descriptors)                                                \
  FL_ASM_SM90A("wgmma.mma_async.sync.aligned." shape ".f32." types " {" FL_NAMES_##count "}, " descriptors \
               ", 1, 1, 1, 0, 0;" : FL_VALUES_##count(0) : "l"(a), "l"(b) : "memory")
#define FL_WGMMA(...)                                                               \
  if constexpr (std::is_same_v<T, __half>) { FL_WGMMA_OF("f16.f16", __VA_ARGS__); } \
  else { FL_WGMMA_OF("bf16.bf16", __VA_ARGS__); }
// clang-format on

// The warpgroup starts C[64][N] += A[64][16] · B[N][16]ᵀ, where N is 2 * kCount. Until a wait covers it, nothing may
// touch the accumulators but more such products, and nothing may write to the factors.
template <typename T, int kCount>
__device__ __forceinline__ void wgmma_64xNx16(float (&accumulators)[kCount], uint64_t a, uint64_t b) {
  static_assert(std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>);
  if constexpr (kCount == 32) {
    FL_WGMMA("m64n64k16", 32, "%32, %33")
  } else if constexpr (kCount == 64) {
    FL_WGMMA("m64n128k16", 64, "%64, %65")
  } else {
    static_assert(kCount == 128);
    FL_WGMMA("m64n256k16", 128, "%128, %129")
  }
}

// Makes a group of the products that the warpgroup has started since the last group.
__device__ __forceinline__ void commit_products() { FL_ASM_SM90A("wgmma.commit_group.sync.aligned;" : : : "memory"); }

// Waits for all but the latest kPendingGroups groups.
template <int kPendingGroups, int kCount>
__device__ __forceinline__ void wait_for_products(float (&accumulators)[kCount]) {
  FL_ASM_SM90A("wgmma.wait_group.sync.aligned %0;" : : "n"(kPendingGroups) : "memory");
  pin_accumulators(accumulators);
}

}  // namespace floorline::cuda

#endif
