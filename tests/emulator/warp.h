#pragma once

// The instructions in which a warp's lanes exchange registers. None of them orders memory.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <source_location>

#include "weights/dtype.h"

namespace floorline::emulator {

int thread_rank();  // In its block.
int lane();

struct TileProduct {
  float values[16][8];

  // What a lane holds as its accumulator number `index`.
  float of(int lane, int index) const { return values[lane / 4 + 8 * (index / 2)][2 * (lane % 4) + index % 2]; }
};

TileProduct multiply_tiles(const float (&a)[16][16], const float (&b)[16][8]);

uint64_t shuffle(uint64_t bits, int source_lane, std::source_location site);

uint32_t ballot(bool vote, std::source_location site);

// Deals out the 32 rows that the lanes have read for ldmatrix.
void distribute_matrices(uint32_t (&fragments)[4], uint4 row, bool transposed, std::source_location site);

void multiply_matrices(DType dtype, float (&accumulator)[4], const uint32_t (&a)[4], const uint32_t (&b)[2],
                       std::source_location site);

}  // namespace floorline::emulator
