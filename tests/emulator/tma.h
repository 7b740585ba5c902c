#pragma once

// TMA's copies of 2D tiles to shared memory, with the 128-byte swizzle. A copy reads its source when it starts, and its
// destination holds poison until a wait on its mbarrier covers it.

#include <cstdint>

struct CUtensorMap_st;  // cuda.h is too long for every kernel to include.

namespace floorline::emulator {

void check_tensor_map(const CUtensorMap_st& map);
void check_tile(const CUtensorMap_st& map, int row, int column);
void start_tile_copy(void* shared, const CUtensorMap_st& map, int row, int column, uint64_t* mbarrier);

}  // namespace floorline::emulator
