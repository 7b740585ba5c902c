#pragma once

#include "kernels/conv/conv.h"

namespace floorline::cpu {

// Filters in the panels that a tile reads, in the type that it multiplies in. They are small, so each variant keeps a
// copy of its own, and tuning can weigh any against any.
struct PackedFilters : Prepared {
  PackedFilters(DType dtype, int rows, int width);  // Of zeros.
  PackedFilters(DType dtype, const Operand& weight);

  Operand panels;
  Buffer memory;
};

// Winograd's F(2x2, 3x3) turns a filter, and a 4x4 patch of the input, into this many values for each channel.
inline constexpr int kWinogradPoints = 16;

// G g Gᵀ for each channel g of each 3x3 filter, rounded once to fp32: one matrix of [filters, channels] for each point.
struct WinogradFilters : PackedFilters {
  explicit WinogradFilters(const Conv& op);

  std::vector<float> outside;  // A pixel of zeros.
};

}  // namespace floorline::cpu
