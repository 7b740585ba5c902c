// A stand-in for the one function that floorline takes from the driver. It refuses what cuda.h forbids as an invalid
// value, and what is allowed but not modelled as not supported.

#include "tests/emulator/driver.h"

#include <cuda.h>

#include <cstring>

#include "tests/emulator/machine.h"
#include "tests/emulator/stand_in.h"

namespace floorline::emulator {
namespace {

// 0 for the packed types.
int bytes_in_element(CUtensorMapDataType type) {
  constexpr int kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  return static_cast<size_t>(type) < std::size(kBytes) ? kBytes[type] : 0;
}

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* data, const cuuint64_t* sizes,
                      const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
                      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                      CUtensorMapFloatOOBfill fill) {
  const auto is_aligned = [](const void* address, int bytes) {
    return address && reinterpret_cast<uintptr_t>(address) % bytes == 0;
  };
  const int element_bytes = bytes_in_element(type);
  if (machine().compute_capability < 90 || element_bytes == 0 || interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
    return CUDA_ERROR_NOT_SUPPORTED;

  if (!is_aligned(map, 64) || !is_aligned(data, 16) || rank < 1 || rank > 5) return CUDA_ERROR_INVALID_VALUE;
  for (cuuint32_t i = 0; i < rank; ++i) {
    if (sizes[i] < 1 || sizes[i] > uint64_t{1} << 32 || box[i] < 1 || box[i] > 256 || steps[i] < 1 || steps[i] > 8)
      return CUDA_ERROR_INVALID_VALUE;
    if (i + 1 < rank && (strides[i] % 16 != 0 || strides[i] >= uint64_t{1} << 40)) return CUDA_ERROR_INVALID_VALUE;
  }
  const cuuint64_t row_bytes = sizes[0] * element_bytes, box_bytes = box[0] * element_bytes;
  const bool swizzles_128 = swizzle == CU_TENSOR_MAP_SWIZZLE_128B;
  if ((rank > 1 && strides[0] < row_bytes) || box_bytes % 16 != 0 || (swizzles_128 && box_bytes > 128) ||
      promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B)
    return CUDA_ERROR_INVALID_VALUE;

  if (rank != 2 || !swizzles_128 || box_bytes != 128 || steps[1] != 1 || fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
    return CUDA_ERROR_NOT_SUPPORTED;
  const TensorMap encoded{.signature = TensorMap::kSignature,
                          .data = static_cast<const std::byte*>(data),
                          .rows = static_cast<int64_t>(sizes[1]),
                          .row_bytes = static_cast<int64_t>(row_bytes),
                          .stride_bytes = static_cast<int64_t>(strides[0]),
                          .element_bytes = element_bytes,
                          .tile_rows = static_cast<int>(box[1])};
  *map = {};
  std::memcpy(map->opaque, &encoded, sizeof encoded);
  return CUDA_SUCCESS;
}

}  // namespace

void* find_driver_function(const char* symbol) {
  static const StandIns functions = {STAND_IN(cuTensorMapEncodeTiled, encode_tiled)};
  return find_stand_in(functions, symbol);
}

}  // namespace floorline::emulator
