#pragma once

#include <cuda.h>

#include "kernels/operand.h"

namespace floorline::cuda {

// Tells the Tensor Memory Accelerator (TMA) how to cut a 16-bit matrix into tiles of `tile_rows` by 128 bytes, with the
// swizzle that wgmma reads. What lies past the matrix's rows or width comes as zeros, so its padding is never read.
CUtensorMap map_tiles(const Operand& matrix, int tile_rows);

}  // namespace floorline::cuda
