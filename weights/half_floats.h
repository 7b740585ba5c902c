#pragma once

#include <cstddef>

namespace floorline {

// Between floats and the two 16-bit formats, whose elements may be unaligned. Narrowing rounds to nearest even.
void widen_f16(const void* from, float* to, size_t count);
void widen_bf16(const void* from, float* to, size_t count);
void narrow_to_f16(const float* from, void* to, size_t count);
void narrow_to_bf16(const float* from, void* to, size_t count);

}  // namespace floorline
