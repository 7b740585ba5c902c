#pragma once

// Kernels of one warp or warpgroup, which put the wrappers of PTX to the plainest use. A pack is four words.

#include <cstdint>

#include "kernels/variant.h"

namespace floorline::test {

inline constexpr int kWarp = 32;

// Reverses 32 packs by way of shared memory.
void reverse_packs(const uint32_t* from, uint32_t* to, const LaunchContext& context);

// Reverses `count` words by way of as much dynamic shared memory.
void reverse_words(uint32_t* words, int count, const LaunchContext& context);

// Replaces 32 values x by 2^x.
void raise_two_to(float* values, const LaunchContext& context);

// Each lane offers its word, and leaves three: lane 3's, that of its own lane ^ 5, and the ballot of the odd ones.
void exchange_words(const uint32_t* offered, uint32_t* received, const LaunchContext& context);

// Copies two groups of 32 packs over packs of ones, reading each as soon as it is due. Only `valid_lanes` read.
void copy_two_groups(const uint32_t* from, uint32_t valid_lanes, uint32_t* to, const LaunchContext& context);

// Lane l points at row row_of_lane[l] of 32 rows of eight values, and leaves the eight that it receives.
void load_fragments(const uint16_t* rows, const int32_t* row_of_lane, bool transposed, uint16_t* fragments,
                    const LaunchContext& context);

struct MmaRegisters {
  uint32_t a[4];
  uint32_t b[2];
  float accumulator[4];
};

void multiply_fragments(DType dtype, MmaRegisters* lanes, const LaunchContext& context);

inline constexpr int kTileValues = 256 * 64;

// One warpgroup copies two tiles into shared memory as they are. It multiplies rows 64 to 127 of the first by the first
// `columns` rows of the second, and each thread leaves its accumulators.
void multiply_tiles(DType dtype, const uint16_t* tiles, int columns, float* accumulators, const LaunchContext& context);

}  // namespace floorline::test
