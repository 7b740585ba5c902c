#pragma once

// Where wgmma finds its factors, and where it leaves its sums.

#include <cstdint>

namespace floorline::cuda {

inline constexpr int kWarpgroupSize = 128;
inline constexpr int kWgmmaRows = 64;
inline constexpr int kWgmmaDepth = 16;

// The 128-byte swizzle repeats after 8 rows, and works on the address, so a tile must start on a multiple of this.
inline constexpr int kSwizzleBytes = 1024;

// Describes a K-major factor in a tile with rows of 128 bytes and that swizzle. `address` is the shared address that
// its first element would have without the swizzle. Fields count in units of 16 bytes.
constexpr uint64_t describe_factor(uint32_t address) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kStrideOfEightRows = uint64_t{kSwizzleBytes / 16} << 32;
  constexpr uint64_t kUnusedLeadingOffset = 1 << 16;
  return kSwizzle128 | kStrideOfEightRows | kUnusedLeadingOffset | (address & 0x3FFFF) >> 4;
}

constexpr uint64_t moved_by(uint64_t descriptor, uint32_t bytes) { return descriptor + bytes / 16; }

// Of a thread's accumulator number `index`. Threads count within the warpgroup.
constexpr int accumulator_row(int thread, int index) { return thread / 32 * 16 + thread % 32 / 4 + index / 2 % 2 * 8; }
constexpr int accumulator_column(int thread, int index) { return index / 4 * 8 + thread % 4 * 2 + index % 2; }

}  // namespace floorline::cuda
