#pragma once

// The usual ways to lay threads over a matrix: a launch shape, and the function by which a thread finds its place in
// it. A block may reach past the matrix.

#include "kernels/cuda/pack.cuh"

namespace floorline::cuda {

// A warp takes 32 neighbouring packs of a row. Rows go on in the grid's z where its y ends.
template <typename T>
LaunchShape thread_per_pack(const Operand& matrix) {
  constexpr int kBlockRows = 8;
  constexpr int kLargestGridY = 65535;
  const int across = ceil_div(matrix.width, kWarpSize * kPackSize<T>);
  const int down = ceil_div(matrix.rows, kBlockRows);
  const int layers = ceil_div(down, kLargestGridY);
  return {.grid = dim3(across, ceil_div(down, layers), layers), .block = dim3(kWarpSize, kBlockRows)};
}

struct Position {
  int row;
  int column;
};

template <typename T>
__device__ __forceinline__ Position pack_of_thread() {
  const int row = (blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y;
  const int pack = blockIdx.x * kWarpSize + threadIdx.x;
  return {row, pack * kPackSize<T>};
}

// The team for a row is a warp, up to kWidestForWarp, or else a block of kRowBlockSize. threadIdx.x counts within it.
inline constexpr int kWidestForWarp = 1024;
inline constexpr int kRowBlockSize = 512;

template <int kThreads>
LaunchShape team_per_row(const Operand& matrix) {
  constexpr int kTeams = kThreads == kWarpSize ? 4 : 1;
  return {.grid = dim3(ceil_div(matrix.rows, kTeams)), .block = dim3(kThreads, kTeams)};
}

__device__ __forceinline__ int64_t row_of_team() { return int64_t{blockIdx.x} * blockDim.y + threadIdx.y; }

// For a block that walks along a row's packs: as few turns as it can take, and the same work in each.
inline int threads_in_even_turns(int packs, int most_threads) {
  return round_up(ceil_div(packs, ceil_div(packs, most_threads)), kWarpSize);
}

inline Support suits_a_warp(const Operand& matrix) {
  return matrix.width <= kWidestForWarp ? supported() : needs("a width of at most 1024");
}

}  // namespace floorline::cuda
