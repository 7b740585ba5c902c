#pragma once

// Shared memory and inline PTX, for floorline's kernels and for plugins. A kernel file is compiled twice: by nvcc, and
// as plain C++ for the emulator, which brings its own version of whatever is under __CUDACC__ here.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__

// Declares a block's shared memory, aligned to 16 bytes: FL_SHARED(float[32], partial_sums);
#define FL_SHARED(Type, name) __shared__ __align__(16) std::type_identity_t<Type> name

// Code for an older GPU must still compile. It never runs, because variants check the compute capability.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define FL_ASM_SM80(...) __trap()
#else
#define FL_ASM_SM80(...) asm volatile(__VA_ARGS__)
#endif

namespace floorline::cuda {

// The shared memory that the launch asked for, aligned to 16 bytes.
template <typename T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

__device__ __forceinline__ uint32_t shared_address(const void* shared) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared));
}

// One instruction each, in global or shared memory that holds any type. The address must be a multiple of 16.
__device__ __forceinline__ uint4 load_16_bytes(const void* from) {
  struct __align__(16) __attribute__((may_alias)) Words {
    uint32_t x, y, z, w;
  };
  const Words words = *static_cast<const Words*>(from);
  return {words.x, words.y, words.z, words.w};
}

// The compiler may split a plain store into four. It knows an address's space, so the branch costs nothing.
__device__ __forceinline__ void store_16_bytes(void* to, uint4 bytes) {
  if (__isShared(to)) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(shared_address(to)), "r"(bytes.x), "r"(bytes.y), "r"(bytes.z), "r"(bytes.w)
                 : "memory");
  } else {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(__cvta_generic_to_global(to)), "r"(bytes.x), "r"(bytes.y), "r"(bytes.z), "r"(bytes.w)
                 : "memory");
  }
}

// 2^x to within 2 units in the last place. Subnormal results become 0, as does 2^-infinity.
__device__ __forceinline__ float exp2_approx(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

// Starts to copy 16 aligned bytes, past the registers and L1. If not `valid`, it reads nothing and writes zeros.
__device__ __forceinline__ void copy_async_16(void* shared, const void* global, bool valid) {
  FL_ASM_SM80("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(shared_address(shared)), "l"(global),
              "r"(valid ? 16 : 0) : "memory");
}

// Makes a group of the copies that this thread has started since the last group. A group may be empty.
__device__ __forceinline__ void commit_copies() { FL_ASM_SM80("cp.async.commit_group;" : : : "memory"); }

// Waits for all but this thread's latest kPendingGroups groups. Other threads see the data only after a barrier.
template <int kPendingGroups>
__device__ __forceinline__ void wait_for_copies() {
  FL_ASM_SM80("cp.async.wait_group %0;" : : "n"(kPendingGroups) : "memory");
}

// The whole warp loads four 8x8 matrices of 16-bit values. Lane l points at row l % 8 of matrix l / 8, 16 aligned
// bytes, and receives in fragments[m] matrix m's row l / 4, columns 2 * (l % 4) and the next.
__device__ __forceinline__ void load_matrices(uint32_t (&fragments)[4], const void* shared_row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
               : "r"(shared_address(shared_row))
               : "memory");
}

// The same, but lane l receives column l / 4, rows 2 * (l % 4) and the next.
__device__ __forceinline__ void load_matrices_transposed(uint32_t (&fragments)[4], const void* shared_row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
               : "r"(shared_address(shared_row))
               : "memory");
}

// The whole warp computes C[16][8] += A[16][16] · B[16][8] on a tensor core. With g = lane / 4 and t = 2 * (lane % 4),
// a lane holds:
//   a            A[g][t, t+1]   A[g+8][t, t+1]   A[g][t+8, t+9]   A[g+8][t+8, t+9]
//   b0, b1       B[t, t+1][g]   B[t+8, t+9][g]
//   accumulator  C[g][t]        C[g][t+1]        C[g+8][t]        C[g+8][t+1]
template <typename T>
__device__ __forceinline__ void mma_16x8x16(float (&accumulator)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define FL_MMA(type)                                                                                              \
  FL_ASM_SM80("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                                              \
              ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(accumulator[0]),      \
              "+f"(accumulator[1]), "+f"(accumulator[2]), "+f"(accumulator[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), \
              "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, __half>) {
    FL_MMA("f16");
  } else {
    static_assert(std::is_same_v<T, __nv_bfloat16>);
    FL_MMA("bf16");
  }
#undef FL_MMA
}

}  // namespace floorline::cuda

#undef FL_ASM_SM80

#endif
