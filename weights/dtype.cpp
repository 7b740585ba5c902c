#include "weights/dtype.h"

#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"

namespace floorline {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
  bool integer;
};

// In the enum's order.
constexpr std::array<DTypeFacts, 15> kFacts{{
    {"F32", 4, false},
    {"F16", 2, false},
    {"BF16", 2, false},
    {"F64", 8, false},
    {"I64", 8, true},
    {"I32", 4, true},
    {"I16", 2, true},
    {"I8", 1, true},
    {"U64", 8, true},
    {"U32", 4, true},
    {"U16", 2, true},
    {"U8", 1, true},
    {"BOOL", 1, true},
    {"F8_E4M3", 1, false},
    {"F8_E5M2", 1, false},
}};

// Multiplying by 2^112 rebases the exponent, subnormals included.
float widen_f16(uint16_t half) {
  const uint32_t magnitude = (half & 0x7FFFU) << 13;
  const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  const uint32_t bits = magnitude >= (0x7C00U << 13) ? magnitude | 0x7F800000U : finite;
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

uint16_t narrow_to_f16(float value) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000U;
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU;
  if (magnitude > 0x7F800000U) return sign | 0x7E00U;
  if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) return sign | 0x7C00U;
  // Adding a half moves a subnormal's bits to the bottom of the mantissa, and rounds them there.
  if (magnitude < std::bit_cast<uint32_t>(0x1p-14F))
    return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FFU);
  return sign | (magnitude - (112U << 23) + 0xFFFU + (magnitude >> 13 & 1)) >> 13;
}

float widen_bf16(uint16_t half) { return std::bit_cast<float>(uint32_t{half} << 16); }

uint16_t narrow_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return bits >> 16 | 0x40U;
  return (bits + 0x7FFFU + (bits >> 16 & 1)) >> 16;
}

template <typename From, typename To, auto kConvert>
void convert_each(const void* from, void* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    From stored;
    std::memcpy(&stored, static_cast<const std::byte*>(from) + i * sizeof(From), sizeof(From));
    const To converted = kConvert(stored);
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof(To), &converted, sizeof(To));
  }
}

template <typename From>
void cast_each(const void* from, float* to, size_t count) {
  convert_each<From, float, [](From value) { return static_cast<float>(value); }>(from, to, count);
}

}  // namespace

std::string_view name_of(DType dtype) { return kFacts[static_cast<size_t>(dtype)].name; }
size_t size_of(DType dtype) { return kFacts[static_cast<size_t>(dtype)].size; }
bool is_integer(DType dtype) { return kFacts[static_cast<size_t>(dtype)].integer; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kFacts.size(); ++i)
    if (kFacts[i].name == name) return static_cast<DType>(i);
  return std::nullopt;
}

void convert_to_float(DType dtype, const void* from, float* to, size_t count) {
  if (count == 0) return;
  switch (dtype) {
    case DType::kF32: std::memcpy(to, from, count * sizeof(float)); return;
    case DType::kF16: return convert_each<uint16_t, float, widen_f16>(from, to, count);
    case DType::kBF16: return convert_each<uint16_t, float, widen_bf16>(from, to, count);
    case DType::kF64: return cast_each<double>(from, to, count);
    case DType::kI64: return cast_each<int64_t>(from, to, count);
    case DType::kI32: return cast_each<int32_t>(from, to, count);
    case DType::kI16: return cast_each<int16_t>(from, to, count);
    case DType::kI8: return cast_each<int8_t>(from, to, count);
    case DType::kU64: return cast_each<uint64_t>(from, to, count);
    case DType::kU32: return cast_each<uint32_t>(from, to, count);
    case DType::kU16: return cast_each<uint16_t>(from, to, count);
    case DType::kU8:
    case DType::kBool: return cast_each<uint8_t>(from, to, count);
    case DType::kF8E4M3:
    case DType::kF8E5M2: break;
  }
  fail("{} values cannot be read. Save the tensor as F32, F16 or BF16.", name_of(dtype));
}

void convert_from_float(DType dtype, const float* from, void* to, size_t count) {
  if (count == 0) return;
  switch (dtype) {
    case DType::kF32: std::memcpy(to, from, count * sizeof(float)); return;
    case DType::kF16: return convert_each<float, uint16_t, narrow_to_f16>(from, to, count);
    case DType::kBF16: return convert_each<float, uint16_t, narrow_to_bf16>(from, to, count);
    default: throw std::logic_error("only F32, F16 and BF16 are written");
  }
}

}  // namespace floorline
