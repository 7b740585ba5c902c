#pragma once

// The accumulators of the warp-specialised GEMM in wgmma.cuh, from the residual to the epilogue.

#include "kernels/linear/wgmma_tile.cuh"

namespace floorline::cuda::specialized {

// A warp's part of a tile: 16 rows in each band.
template <typename T, typename Size>
struct Sums {
  static constexpr int kCount = Size::kColumns / 2;

  float bands[Size::kBands][kCount] = {};

  // Calls visit(pair, in_matrix) for each two neighbours that this lane holds inside y. `corner` is the lane's first,
  // and row(r) is where the matrix has row r.
  template <typename Row, typename Visit>
  __device__ __forceinline__ void for_each_pair(const Operand& y, Corner corner, Row row, Visit visit) {
    const int columns = y.width - corner.column;
#pragma unroll
    for (int half = 0; half < 2 * Size::kBands; ++half) {
      const int index = corner.row + half / 2 * kWgmmaRows + half % 2 * 8;
      auto* const first = row(index) + corner.column;
#pragma unroll
      for (int column = 0; column < Size::kColumns; column += 8)
        if (index < y.rows && column < columns) visit(&bands[half / 2][column / 2 + half % 2 * 2], first + column);
    }
  }

  // It comes first, and so arrives while the ring fills.
  __device__ __forceinline__ void add_residual(const Operand& residual, Corner corner) {
    const auto row = [&](int index) { return residual.row<T>(index); };
    for_each_pair(residual, corner, row, [](float* pair, const T* in_residual) {
      const Pack<T> values = load_pair(in_residual);
      pair[0] += values[0];
      pair[1] += values[1];
    });
  }

  // The descriptors are of a stage's first slabs.
  __device__ __forceinline__ void start_products(uint64_t x, uint64_t weight) {
#pragma unroll
    for (auto& band : bands) fence_accumulators(band);
#pragma unroll
    for (int depth = 0; depth < Size::kStepDepth; depth += kWgmmaDepth) {
      const auto offset = [&](int rows, int row) {
        return sizeof(T) * ((depth / kSlabColumns * rows + row) * kSlabColumns + depth % kSlabColumns);
      };
#pragma unroll
      for (int band = 0; band < Size::kBands; ++band)
        wgmma_64xNx16<T>(bands[band], moved_by(x, offset(Size::kRows, band * kWgmmaRows)),
                         moved_by(weight, offset(Size::kColumns, 0)));
    }
    commit_products();
  }

  template <int kPendingSteps>
  __device__ __forceinline__ void wait() {
#pragma unroll
    for (auto& band : bands) wait_for_products<kPendingSteps>(band);
  }

  __device__ __forceinline__ void store_partial(const Product& product, Corner corner) {
    const Operand& y = product.op.y;
    const auto row = [&](int index) { return product.partial_sums.row(y, blockIdx.y, index); };
    for_each_pair(y, corner, row, [](const float* pair, float* to) { store_pair(to, pair[0], pair[1]); });
  }

  // Strips leave by way of shared memory, so that a lane stores 16 bytes at once, not 4. `apply` takes an element's
  // factors, which one lane holds.
  template <typename Apply>
  __device__ __forceinline__ void store(Apply apply, const Operand& y, Corner corner,
                                        typename Shared<T, Size>::OfWarp& own) const {
    constexpr int kWidth = Size::kStripColumns, kPacks = kWidth / 16, kColumnsOfY = Size::kColumns / Size::kFactors;
    constexpr int kLanesInRow = kWidth == 32 ? 4 : 2, kRowStep = kWidth == 32 ? 8 : 0,
                  kColumnStep = kWidth == 32 ? 0 : 16;
    const int lane = threadIdx.x % kWarpSize, own_row = lane / kLanesInRow,
              own_column = lane % kLanesInRow * kPackSize<T>;
    const int rows = y.rows - corner.row - own_row, columns = y.width - corner.column - own_column;
    T* const first = y.row<T>(corner.row + own_row) + (corner.column + own_column);
#pragma unroll
    for (int strip = 0; strip < Size::kBands * kColumnsOfY / kWidth; ++strip) {
      const int band = strip * kWidth / kColumnsOfY, left = strip * kWidth % kColumnsOfY;
      Pack<T> biases[Size::kFactors * kWidth / 8];
#pragma unroll
      for (int i = 0; i < Size::kFactors * kWidth / 8; ++i)
        biases[i] = load_pair(&own.bias[Size::kFactors * left + accumulator_column(lane, 4 * i)]);
      const auto factor = [&](int i) { return bands[band][Size::kFactors * left / 2 + i] + biases[i / 4][i % 2]; };
      const auto result = [&](int i) {
        if constexpr (Size::kFactors == 1) {
          return apply(factor(i));
        } else {
          constexpr int kOfGate = kRowMultiple / 2;  // A lane's accumulators in a run of gate's columns.
          const int gate = i + i / kOfGate * kOfGate;
          return apply(factor(gate), factor(gate + kOfGate));
        }
      };
#pragma unroll
      for (int i = 0; i < kWidth / 2; i += 2) {
        const float low = result(i), high = result(i + 1);
        store_pair(&own.strip[accumulator_row(lane, i)][accumulator_column(lane, i)], low, high);
      }
      __syncwarp();
      uint4 packs[kPacks];
#pragma unroll
      for (int i = 0; i < kPacks; ++i)
        packs[i] = load_16_bytes(&own.strip[own_row + i * kRowStep][own_column + i * kColumnStep]);
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kPacks; ++i)
        if (const int row = band * kWgmmaRows + i * kRowStep, column = left + i * kColumnStep;
            row < rows && column < columns)
          store_16_bytes(first + (int64_t{row} * y.stride + column), packs[i]);
    }
  }
};

}  // namespace floorline::cuda::specialized
