#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace floorline::test {

// Which element of a matrix each lane holds as its nth value.
using FragmentLayout = std::function<int(int lane, int value)>;

struct FragmentLayouts {
  FragmentLayout a;            // m + 16 k
  FragmentLayout b;            // n + 8 k
  FragmentLayout accumulator;  // m + 16 n
  FragmentLayout loaded;       // By ldmatrix: column + 8 (the lane that points at the row)
  FragmentLayout loaded_transposed;

  // For wgmma, with tiles of 256 x 64 16-bit values in the 128-byte swizzle.
  std::function<int(int row, int depth)> in_tile;          // In elements.
  std::function<uint64_t(int row, int depth)> descriptor;  // Of the 64 x 16 from there, in a tile at address 0.
  FragmentLayout warpgroup_accumulator;                    // m + 64 n, by the thread of the warpgroup.
};

// As the PTX manual gives them.
FragmentLayouts manual_layouts();

// A misreading that the emulator and the kernels share would cancel out, so NVIDIA's own tables are asked too.
// Nothing, in a build without their headers.
std::optional<FragmentLayouts> cute_layouts();

}  // namespace floorline::test
