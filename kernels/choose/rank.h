#pragma once

#include <cstdint>

namespace floorline {

// An integer that sorts as the float does, which must not be NaN. Both zeros have the same, and none has 0.
constexpr uint32_t rank_of_float(float value) {
  constexpr uint32_t kSign = 1U << 31;
  const auto bits = __builtin_bit_cast(uint32_t, value);
  return bits & kSign ? 0U - bits : bits | kSign;
}

}  // namespace floorline
