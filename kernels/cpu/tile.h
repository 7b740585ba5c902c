#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/operand.h"

namespace floorline::cpu {

inline constexpr int kPanelWidth = kRowMultiple;
inline constexpr int kCacheLineBytes = 64;

struct Range {
  int begin;
  int end;

  int size() const { return end - begin; }
};

// One of `parts` nearly equal pieces. Evenness matters: 16 rows as 6 + 6 + 4 would starve the last tile.
inline Range piece(int total, int parts, int part) {
  const int size = total / parts, larger = total % parts, begin = part * size + std::min(part, larger);
  return {begin, begin + size + (part < larger)};
}

// The same for a sum that is taken in parts. Each starts where a pair, a cache line and an AMX tile would.
inline Range piece_in_lines(int depth, int parts, int part) {
  const Range lines = piece(ceil_div(depth, kRowMultiple), parts, part);
  return {lines.begin * kRowMultiple, std::min(lines.end * kRowMultiple, depth)};
}

// Two bf16 values that are neighbours along K, the first in the low half. bf16 instructions multiply a pair by a pair
// and add both products to an fp32 sum, so a GEMM of pairs is an fp32 GEMM of half the depth.
struct Bf16Pair {
  uint32_t bits;
};

template <typename Weight>
inline constexpr bool kIsPair = std::is_same_v<Weight, Bf16Pair>;

// What a weight of this type is multiplied by.
template <typename Weight>
using FactorOf = std::conditional_t<kIsPair<Weight>, Bf16Pair, float>;

// How many of them hold this many values.
template <typename Weight>
constexpr int count_of(int values) {
  return kIsPair<Weight> ? ceil_div(values, 2) : values;
}

// A panel of a matrix in Layout::kPanels, from `depth` on.
template <typename Weight>
const Weight* panel_at(const Operand& matrix, int panel, int depth = 0) {
  return static_cast<const Weight*>(matrix.data) +
         (int64_t{panel} * count_of<Weight>(matrix.stride) + depth) * kPanelWidth;
}

inline constexpr int kGroupDepth = 4;

// y = x · panelsᵀ + bias + addend. Depths and strides count elements of their pointer's type.
template <typename Weight>
struct Tile {
  const FactorOf<Weight>* x;
  int64_t x_stride;
  const Weight* panels;  // Each is [runs * depth][kPanelWidth].
  int64_t panel_stride;
  int depth;
  int runs = 1;  // A row of x is this many runs of `depth` values, as a convolution's window is.
  int64_t run_stride = 0;
  float* y;
  int64_t y_stride;
  const float* bias = nullptr;
  const float* addend = nullptr;  // May be y.
  int64_t addend_stride = 0;
  // Weights that a later tile needs, laid out as `panels` are. They are fetched a little with each group of steps, so
  // that memory and arithmetic overlap, and each line only once: a prefetch takes a slot that a multiply-add could use.
  const void* upcoming = panels;
  int upcoming_bytes_per_group = 0;

  void skip_panels(int count) {
    panels += count * panel_stride;
    y += count * kPanelWidth;
    if (bias) bias += count * kPanelWidth;
    if (addend) addend += count * kPanelWidth;
  }
};

}  // namespace floorline::cpu
