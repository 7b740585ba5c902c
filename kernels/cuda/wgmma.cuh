#pragma once

// Hopper's asynchronous product, for a warpgroup of four warps. Only code that is compiled for sm_90a has it. The
// emulator has a version of its own of what is under __CUDACC__.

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
// Operands 0 to 2 are the descriptors and a flag, so that they have the same numbers at every width.
#define FL_NAMES_8 "%3, %4, %5, %6, %7, %8, %9, %10"
#define FL_NAMES_16 FL_NAMES_8 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define FL_NAMES_24 FL_NAMES_16 ", %19, %20, %21, %22, %23, %24, %25, %26"
#define FL_NAMES_32 FL_NAMES_24 ", %27, %28, %29, %30, %31, %32, %33, %34"
#define FL_NAMES_48 FL_NAMES_32 ", %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50"
#define FL_NAMES_64 FL_NAMES_48 ", %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66"
#define FL_NAMES_72 FL_NAMES_64 ", %67, %68, %69, %70, %71, %72, %73, %74"
#define FL_NAMES_96 FL_NAMES_72 ", %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, " \
  "%91, %92, %93, %94, %95, %96, %97, %98"
#define FL_NAMES_128 FL_NAMES_96 ", %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129, %130"
#define FL_VALUES_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define FL_VALUES_8(i) FL_VALUES_4(i), FL_VALUES_4(i + 4)
#define FL_VALUES_16(i) FL_VALUES_8(i), FL_VALUES_8(i + 8)
#define FL_VALUES_24(i) FL_VALUES_16(i), FL_VALUES_8(i + 16)
#define FL_VALUES_32(i) FL_VALUES_16(i), FL_VALUES_16(i + 16)
#define FL_VALUES_48(i) FL_VALUES_32(i), FL_VALUES_16(i + 32)
#define FL_VALUES_64(i) FL_VALUES_32(i), FL_VALUES_32(i + 32)
#define FL_VALUES_72(i) FL_VALUES_64(i), FL_VALUES_8(i + 64)
#define FL_VALUES_96(i) FL_VALUES_64(i), FL_VALUES_32(i + 64)
#define FL_VALUES_128(i) FL_VALUES_64(i), FL_VALUES_64(i + 64)

#define FL_FOR_TYPE(MACRO, ...)                                               \
  if constexpr (std::is_same_v<T, __half>) { MACRO("f16.f16", __VA_ARGS__); } \
  else { MACRO("bf16.bf16", __VA_ARGS__); }

// The last four operands: negate neither factor, and transpose neither.
#define FL_WGMMA_OF(types, columns, count)                                                                \
  FL_ASM_SM90A("{ .reg .pred adds; setp.ne.b32 adds, %2, 0; wgmma.mma_async.sync.aligned.m64n" #columns   \
               "k16.f32." types " {" FL_NAMES_##count "}, %0, %1, adds, 1, 1, 0, 0; }"                    \
               : "+l"(a), "+l"(b), "+r"(adds), FL_VALUES_##count(0) : : "memory")
#define FL_WGMMA(columns, count) if constexpr (kCount == count) { FL_FOR_TYPE(FL_WGMMA_OF, columns, count) } else

// The warpgroup starts C[64][N] += A[64][16] · B[N][16]ᵀ, where N is 2 * kCount. Unless it `adds`, C is overwritten.
// Until a wait covers it, nothing may touch the sums but more such products, and nothing may write to the factors.
template <typename T, int kCount>
__device__ __forceinline__ void wgmma_64xNx16(float (&sums)[kCount], uint64_t a, uint64_t b, int adds = 1) {
  static_assert(std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>);
  FL_WGMMA(16, 8) FL_WGMMA(32, 16) FL_WGMMA(48, 24) FL_WGMMA(64, 32) FL_WGMMA(96, 48) FL_WGMMA(128, 64)
  FL_WGMMA(144, 72) FL_WGMMA(192, 96) FL_WGMMA(256, 128) static_assert(kCount < 0, "wgmma has no wrapper of this width");
}

// The last operand transposes B.
#define FL_WGMMA_FROM_REGISTERS(types, unused)                                                                     \
  FL_ASM_SM90A("wgmma.mma_async.sync.aligned.m64n64k16.f32." types " {%0, %1, %2, " FL_NAMES_24 ", %27, %28, %29, " \
               "%30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"                                                 \
               : FL_VALUES_32(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b) : "memory")

// The same for C[64][64] += A[64][16] · B[16][64], where each warp holds its 16 rows of A as for mma_16x8x16, and B is
// 16 rows of a tile. The fence must come after the last write to `a`, too.
template <typename T>
__device__ __forceinline__ void wgmma_64x64x16_from_registers(float (&sums)[32], const uint32_t (&a)[4], uint64_t b) {
  FL_FOR_TYPE(FL_WGMMA_FROM_REGISTERS, )
}
// clang-format on

// A whole warpgroup gives up registers, or waits for those that others give up, until each thread has kCount.
template <int kCount>
__device__ __forceinline__ void release_registers() {
  FL_ASM_SM90A("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(kCount));
}

template <int kCount>
__device__ __forceinline__ void claim_registers() {
  FL_ASM_SM90A("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(kCount));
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
