#include "kernels/cuda/tensor_map.h"

#include "base/error.h"
#include "kernels/cuda/library.h"

namespace floorline::cuda {
namespace {

// The runtime has no such call, and linking to the driver would keep the program from starting without one.
auto* find_encoder() {
  decltype(cuTensorMapEncodeTiled)* encode = nullptr;
  const SymbolLookup driver = open_library("libcuda.so.1");
  if (!driver || !find_function(driver, "cuTensorMapEncodeTiled", encode))
    fail("NVIDIA's driver has no cuTensorMapEncodeTiled. Install one for CUDA 12 or later.");
  return encode;
}

}  // namespace

CUtensorMap map_tiles(const Operand& matrix, int tile_rows) {
  static auto* const encode = find_encoder();
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.width), static_cast<cuuint64_t>(matrix.rows)};
  const cuuint64_t row_bytes = matrix.stride * sizeof(uint16_t);
  const cuuint32_t tile[] = {128 / sizeof(uint16_t), static_cast<cuuint32_t>(tile_rows)}, steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, matrix.data, sizes, &row_bytes, tile, steps,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    fail("describing a {} x {} matrix to the GPU: the driver gave error {}.", matrix.rows, matrix.width,
         static_cast<int>(status));
  return map;
}

}  // namespace floorline::cuda
