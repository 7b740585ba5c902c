#include "weights/dtype.h"

#include <cstring>

#include "base/error.h"
#include "base/names.h"
#include "weights/half_floats.h"

namespace floorline {
namespace {

constexpr Names<DType, 15> kDTypeNames{{
    {"F32", DType::kF32},
    {"F16", DType::kF16},
    {"BF16", DType::kBF16},
    {"F64", DType::kF64},
    {"I64", DType::kI64},
    {"I32", DType::kI32},
    {"I16", DType::kI16},
    {"I8", DType::kI8},
    {"U64", DType::kU64},
    {"U32", DType::kU32},
    {"U16", DType::kU16},
    {"U8", DType::kU8},
    {"BOOL", DType::kBool},
    {"F8_E4M3", DType::kF8E4M3},
    {"F8_E5M2", DType::kF8E5M2},
}};

template <typename From>
void cast_each(const void* from, float* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    From stored;
    std::memcpy(&stored, static_cast<const std::byte*>(from) + i * sizeof(From), sizeof(From));
    to[i] = static_cast<float>(stored);
  }
}

}  // namespace

std::string_view name_of(DType dtype) { return name_in(kDTypeNames, dtype); }
std::optional<DType> dtype_named(std::string_view name) { return value_in(kDTypeNames, name); }
bool is_integer(DType dtype) { return dtype >= DType::kI64 && dtype <= DType::kBool; }

size_t size_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case kF64:
    case kI64:
    case kU64: return 8;
    case kF32:
    case kI32:
    case kU32: return 4;
    case kF16:
    case kBF16:
    case kI16:
    case kU16: return 2;
    case kI8:
    case kU8:
    case kBool:
    case kF8E4M3:
    case kF8E5M2: return 1;
  }
  throw std::logic_error("an element type has no size");
}

void convert_to_float(DType dtype, const void* from, float* to, size_t count) {
  if (count == 0) return;
  switch (dtype) {
    case DType::kF32: std::memcpy(to, from, count * sizeof(float)); return;
    case DType::kF16: return widen_f16(from, to, count);
    case DType::kBF16: return widen_bf16(from, to, count);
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
    case DType::kF16: return narrow_to_f16(from, to, count);
    case DType::kBF16: return narrow_to_bf16(from, to, count);
    default: throw std::logic_error("only F32, F16 and BF16 are written");
  }
}

float nearest_bf16(float value) {
  uint16_t bits = 0;
  convert_from_float(DType::kBF16, &value, &bits, 1);
  convert_to_float(DType::kBF16, &bits, &value, 1);
  return value;
}

}  // namespace floorline
