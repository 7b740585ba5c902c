#include "tests/emulator/warp.h"

#include <array>
#include <bit>

#include "tests/emulator/scheduler.h"
#include "tests/emulator/widen.h"

namespace floorline::emulator {
namespace {

template <typename Operands>
Operands& of_lane(const WarpOperands& lanes, int lane) {
  return *static_cast<Operands*>(lanes[lane]);
}

struct Shuffle {
  uint64_t offered;
  int source_lane;
  uint64_t received;

  static void combine(const WarpOperands& lanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      auto& self = of_lane<Shuffle>(lanes, lane);
      self.received = of_lane<Shuffle>(lanes, self.source_lane).offered;
    }
  }
};

struct Ballot {
  bool vote;
  uint32_t votes;

  static void combine(const WarpOperands& lanes) {
    uint32_t votes = 0;
    for (int lane = 0; lane < kLanes; ++lane) votes |= uint32_t{of_lane<Ballot>(lanes, lane).vote} << lane;
    for (int lane = 0; lane < kLanes; ++lane) of_lane<Ballot>(lanes, lane).votes = votes;
  }
};

struct MatrixLoad {
  std::array<uint16_t, 8> row;
  uint32_t* fragments;

  template <bool kTransposed>
  static void combine(const WarpOperands& lanes) {
    for (int matrix = 0; matrix < 4; ++matrix) {
      const auto element = [&](int row, int column) -> uint32_t {
        return of_lane<MatrixLoad>(lanes, 8 * matrix + (kTransposed ? column : row)).row[kTransposed ? row : column];
      };
      for (int lane = 0; lane < kLanes; ++lane) {
        const int row = lane / 4;
        const int column = 2 * (lane % 4);
        of_lane<MatrixLoad>(lanes, lane).fragments[matrix] = element(row, column) | element(row, column + 1) << 16;
      }
    }
  }
};

// The layouts are those in the comment on mma_16x8x16.
struct MatrixProduct {
  DType dtype;
  float* accumulator;
  const uint32_t* a;
  const uint32_t* b;

  static void combine(const WarpOperands& lanes) {
    const float* widened = widening_table(of_lane<MatrixProduct>(lanes, 0).dtype);
    float a[16][16];
    float b[16][8];
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto& self = of_lane<MatrixProduct>(lanes, lane);
      for (int half = 0; half < 2; ++half) {
        const auto value = [&](uint32_t pair) { return widened[pair >> (16 * half) & 0xFFFF]; };
        const int g = lane / 4;
        const int t = 2 * (lane % 4) + half;
        for (int i = 0; i < 4; ++i) a[g + 8 * (i % 2)][t + 8 * (i / 2)] = value(self.a[i]);
        for (int i = 0; i < 2; ++i) b[t + 8 * i][g] = value(self.b[i]);
      }
    }

    const TileProduct c = multiply_tiles(a, b);
    for (int lane = 0; lane < kLanes; ++lane)
      for (int i = 0; i < 4; ++i) of_lane<MatrixProduct>(lanes, lane).accumulator[i] += c.of(lane, i);
  }
};

}  // namespace

int thread_rank() { return static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x); }
int lane() { return thread_rank() % kLanes; }

TileProduct multiply_tiles(const float (&a)[16][16], const float (&b)[16][8]) {
  float c[16][8] = {};
  for (int k = 0; k < 16; ++k)
    for (int row = 0; row < 16; ++row)
      for (int column = 0; column < 8; ++column) c[row][column] += a[row][k] * b[k][column];
  return std::bit_cast<TileProduct>(c);
}

uint64_t shuffle(uint64_t bits, int source_lane, std::source_location site) {
  Shuffle operands{.offered = bits, .source_lane = source_lane};
  combine_in_warp(Shuffle::combine, &operands, site);
  return operands.received;
}

uint32_t ballot(bool vote, std::source_location site) {
  Ballot operands{.vote = vote};
  combine_in_warp(Ballot::combine, &operands, site);
  return operands.votes;
}

void distribute_matrices(uint32_t (&fragments)[4], uint4 row, bool transposed, std::source_location site) {
  MatrixLoad operands{.row = std::bit_cast<std::array<uint16_t, 8>>(row), .fragments = fragments};
  combine_in_warp(transposed ? MatrixLoad::combine<true> : MatrixLoad::combine<false>, &operands, site);
}

void multiply_matrices(DType dtype, float (&accumulator)[4], const uint32_t (&a)[4], const uint32_t (&b)[2],
                       std::source_location site) {
  require_sm_80();
  MatrixProduct operands{.dtype = dtype, .accumulator = accumulator, .a = a, .b = b};
  combine_in_warp(MatrixProduct::combine, &operands, site);
}

}  // namespace floorline::emulator
