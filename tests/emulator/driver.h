#pragma once

#include <cstddef>
#include <cstdint>

namespace floorline::emulator {

// What the stand-in for cuTensorMapEncodeTiled leaves in a CUtensorMap.
struct TensorMap {
  static constexpr uint64_t kSignature = 0x7E45'0233'A900'0001;

  uint64_t signature;
  const std::byte* data;
  int64_t rows;
  int64_t row_bytes;  // Without the padding.
  int64_t stride_bytes;
  int element_bytes;
  int tile_rows;  // Each of 128 bytes.
};

// The stand-in for the function of that name in libcuda, or null.
void* find_driver_function(const char* symbol);

}  // namespace floorline::emulator
