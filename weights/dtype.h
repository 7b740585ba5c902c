#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace floorline {

// The element types of the safetensors format. Models compute with the first three; the rest must still be parsed.
enum class DType { kF32, kF16, kBF16, kF64, kI64, kI32, kI16, kI8, kU64, kU32, kU16, kU8, kBool, kF8E4M3, kF8E5M2 };

std::string_view name_of(DType dtype);  // As safetensors spells it: "F32".
std::optional<DType> dtype_named(std::string_view name);
size_t size_of(DType dtype);
bool is_integer(DType dtype);  // kBool counts.

// Elements may be unaligned. Narrowing rounds to nearest even. The 8-bit floats are refused.
void convert_to_float(DType dtype, const void* from, float* to, size_t count);
void convert_from_float(DType dtype, const float* from, void* to, size_t count);  // To kF32, kF16 or kBF16.

float nearest_bf16(float value);

}  // namespace floorline
