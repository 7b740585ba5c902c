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
// `columns` rows of the second, and each thread adds that to its accumulators, or overwrites them.
void multiply_tiles(DType dtype, const uint16_t* tiles, int columns, bool adds, float* accumulators,
                    const LaunchContext& context);

// Each thread has 4 words of A in `a`, and 2 x 32 accumulators. With both products in flight at once, it adds A times
// rows 0 to 15 of the tile to the first 32, and A times rows 16 to 31 to the others.
void multiply_from_registers(DType dtype, const uint32_t* a, const uint16_t* tile, float* accumulators,
                             const LaunchContext& context);

struct TileCorner {
  int row;
  int column;
};

inline constexpr int kCopiedRows = 24;

// One thread has TMA copy `count` tiles of kCopiedRows x 64 in turn to the same place, from where another warp takes
// each to `tiles` as it lies.
void copy_tiles(const Operand& matrix, const TileCorner* corners, int count, uint16_t* tiles,
                const LaunchContext& context);

// Reads a word and a pack past L1, and leaves five words.
void load_past_l1(const int32_t* word, const uint32_t* pack, uint32_t* to, const LaunchContext& context);

}  // namespace floorline::test
