#pragma once

#include <algorithm>

#include "kernels/cpu/tile.h"

namespace floorline::cpu {

// As the instructions that load and store it have it. With palette 0 the registers are not in use.
struct alignas(64) TileConfiguration {
  uint8_t palette = 0;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};
};

// Multiplies bf16 tiles on Intel's Advanced Matrix Extensions, as VectorUnit does in vector registers. It holds the
// calling thread's tile registers, and when it ends configures them as they were: other libraries do that only once.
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

  TileConfiguration before_;
  int rows_ = 0;
};

}  // namespace floorline::cpu
