#pragma once

// The sizes, shared memory and arguments of the warp-specialised GEMM in wgmma.cuh.

#include "kernels/cuda/slab.cuh"
#include "kernels/cuda/tma.cuh"
#include "kernels/linear/partial_sums.h"

namespace floorline::cuda::specialized {

inline constexpr int kWarpRows = 16;
inline constexpr int kWarpsInGroup = kWarpgroupSize / kWarpSize;

// A warpgroup has a whole tile. With 128 rows there are two, which play ping-pong: while one multiplies, the other
// finishes its last tile.
template <int kTileRows, int kTileColumns, int kDepth, int kStageCount>
struct Tile {
  static constexpr int kRows = kTileRows, kColumns = kTileColumns, kStepDepth = kDepth, kStages = kStageCount;
  static constexpr int kSlabs = kStepDepth / kSlabColumns;
  static constexpr int kBands = kRows / kWgmmaRows;
  static constexpr int kGroups = kBands, kWarps = kGroups * kWarpsInGroup;
  static constexpr int kStripColumns = kColumns % 32 == 0 ? 32 : 48;
  static constexpr int kFactors = 1;  // Sums for each element of y.

  // Two warpgroups need the copying warp's registers, and only a whole warpgroup can give them up.
  static constexpr int kThreads = kGroups * kWarpgroupSize + (kGroups > 1 ? kWarpgroupSize : kWarpSize);
};

// Its columns are bands of kRowMultiple of gate and of up in turn, and it gives half as many of silu(gate) * up.
template <int kTileColumns, int kStageCount>
struct SwigluTile : Tile<2 * kWgmmaRows, kTileColumns, kSlabColumns, kStageCount> {
  static constexpr int kFactors = 2;
  static_assert(kTileColumns % (kFactors * 32) == 0, "y leaves in strips of 32 columns");
};

template <typename T, typename Size>
struct Shared {
  struct Stage {
    Slab<T, Size::kRows> x[Size::kSlabs];
    Slab<T, Size::kColumns> weight[Size::kSlabs];
  };
  struct OfWarp {
    T strip[kWarpRows][Size::kStripColumns + kPackSize<T>];  // The spare pack spreads 8 rows over the banks.
    T bias[Size::kColumns];
  };

  Stage stages[Size::kStages];
  OfWarp of_warps[Size::kWarps];
  Barrier filled[Size::kStages], emptied[Size::kStages], turns[Size::kGroups];
};

// With partial sums, blockIdx.y is a slice of the depth, and another kernel applies the epilogue.
struct Product {
  CUtensorMap x, weight;
  Linear op;
  int slice_depth;
  PartialSums partial_sums;
};

struct Corner {
  int row;
  int column;
};

}  // namespace floorline::cuda::specialized
