#pragma once

#include <algorithm>

#include "kernels/cpu/tile.h"

namespace floorline::cpu {

// Multiplies bf16 tiles on Intel's Advanced Matrix Extensions, as VectorUnit does in vector registers. It holds the
// calling thread's tile registers, and gives them up when it ends.
class AmxUnit {
 public:
  using Weight = Bf16Pair;
  static constexpr int kRows = 32;

  AmxUnit() = default;
  AmxUnit(const AmxUnit&) = delete;
  AmxUnit& operator=(const AmxUnit&) = delete;
  ~AmxUnit();

  static constexpr int panels_for(int) { return 2; }

  // All but the last are whole, since a change of height means configuring the registers again.
  static Range rows_of(int total, int tile) { return {tile * kRows, std::min(total, (tile + 1) * kRows)}; }

  void multiply(Tile<Bf16Pair>&& tile, int rows, int panels);

  // For the ceiling: products that never leave the registers. Returns the operations done.
  double multiply_in_place(int steps);

 private:
  void configure(int rows);

  int rows_ = 0;
};

}  // namespace floorline::cpu
