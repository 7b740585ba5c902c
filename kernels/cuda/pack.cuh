#pragma once

// Kernels move 16 bytes a thread, the widest access there is, and compute in fp32 whatever the stored type.

#include <cstring>

#include "kernels/cuda/simt.cuh"
#include "kernels/operand.h"

namespace floorline::cuda {

template <typename T>
inline constexpr int kPackSize = 16 / sizeof(T);

// Neighbouring elements as they are stored. Each is widened when it is read, so a waiting pack takes four registers.
template <typename T>
struct Pack {
  uint4 bytes;

  __device__ __forceinline__ float operator[](int i) const {
    const uint32_t words[] = {bytes.x, bytes.y, bytes.z, bytes.w};
    if constexpr (std::is_same_v<T, float>) {
      return __uint_as_float(words[i]);
    } else if constexpr (std::is_same_v<T, __half>) {
      __half2 pair;  // Built from its halves, it would cost a shift and a permutation.
      std::memcpy(static_cast<void*>(&pair), &words[i / 2], sizeof pair);
      return i % 2 ? __high2float(pair) : __low2float(pair);
    } else {
      return __uint_as_float(i % 2 ? words[i / 2] & 0xFFFF0000 : words[i / 2] << 16);
    }
  }
};

template <typename T>
__device__ __forceinline__ Pack<T> load_pack(const T* from) {
  return {load_16_bytes(from)};
}

// A pack that starts past the width is zeros, and so is all of an operand that is left out. One that only ends past
// the width brings the row's padding along.
template <typename T>
__device__ __forceinline__ Pack<T> load_pack(const Operand& matrix, int64_t row, int column) {
  return column < matrix.width ? load_pack(matrix.row<T>(row) + column) : Pack<T>{};
}

// Only the first two elements of a 16-bit pack.
template <typename T>
__device__ __forceinline__ Pack<T> load_pair(const T* from) {
  struct __attribute__((may_alias)) Pair {
    uint32_t bits;
  };
  return {{reinterpret_cast<const Pair*>(from)->bits, 0, 0, 0}};
}

template <typename T>
__device__ __forceinline__ float dot(Pack<T> a, Pack<T> b, float sum = 0) {
#pragma unroll
  for (int i = 0; i < kPackSize<T>; ++i) sum += a[i] * b[i];
  return sum;
}

// Rounds two values to a 16-bit type, in one instruction.
template <typename T>
__device__ __forceinline__ uint32_t narrow_pair(float low, float high) {
  if constexpr (std::is_same_v<T, __half>) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | uint32_t{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | uint32_t{pair.y} << 16;
  }
}

// Two neighbours in one instruction, as a lane holds them after a tensor core's product.
template <typename T>
__device__ __forceinline__ void store_pair(T* to, float low, float high) {
  if constexpr (std::is_same_v<T, float>) {
    struct __attribute__((may_alias, aligned(8))) Pair {
      float low, high;
    };
    *reinterpret_cast<Pair*>(to) = {low, high};
  } else {
    struct __attribute__((may_alias)) Pair {
      uint32_t bits;
    };
    *reinterpret_cast<Pair*>(to) = {narrow_pair<T>(low, high)};
  }
}

// Rounds kPackSize<T> values.
template <typename T>
__device__ __forceinline__ Pack<T> narrow_pack(const float* values) {
  const auto word = [&](int i) -> uint32_t {
    if constexpr (std::is_same_v<T, float>) {
      return __float_as_uint(values[i]);
    } else {
      return narrow_pair<T>(values[2 * i], values[2 * i + 1]);
    }
  };
  return {{word(0), word(1), word(2), word(3)}};
}

template <typename T>
__device__ __forceinline__ void store_pack(T* to, const float* values) {
  store_16_bytes(to, narrow_pack<T>(values).bytes);
}

// For the plain kernels, which ask nothing of alignment. Past the width, loads give 0 and stores do nothing.
template <typename T>
__device__ __forceinline__ float load_element(const Operand& matrix, int64_t row, int column) {
  return column < matrix.width ? static_cast<float>(matrix.row<T>(row)[column]) : 0.0F;
}

template <typename T>
__device__ __forceinline__ void store_element(const Operand& matrix, int64_t row, int column, float value) {
  if (column < matrix.width) matrix.row<T>(row)[column] = static_cast<T>(value);
}

}  // namespace floorline::cuda
