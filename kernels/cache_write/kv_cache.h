#pragma once

#include <cstdint>

namespace floorline {

// One layer's cache is a matrix with a row of head_size values for each [sequence][head][key or value][position], so a
// head's keys lie together and are read in one sweep. Rows that have not been written hold anything, NaN included.
struct KvCacheShape {
  int heads = 1;    // Of keys and values.
  int context = 0;  // The positions that a sequence has room for.

  constexpr int64_t rows(int sequences) const { return int64_t{sequences} * heads * 2 * context; }
  constexpr int64_t first_key(int sequence, int head) const { return (int64_t{sequence} * heads + head) * 2 * context; }
  constexpr int64_t first_value(int sequence, int head) const { return first_key(sequence, head) + context; }
};

}  // namespace floorline
