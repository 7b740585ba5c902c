#include "weights/half_floats.h"

#include <cstdint>
#include <cstring>

// Memory limits these loops, so AVX2, NEON and plain C++ are enough.
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX2 - 1) | HWY_SSE4 | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weights/half_floats.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace floorline::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Calls convert(tag, first index) for each whole vector, and then for each element that is left.
template <typename Convert>
HWY_INLINE void for_each_vector(size_t count, const Convert& convert) {
  const hn::ScalableTag<float> whole;
  size_t i = 0;
  for (; i + hn::Lanes(whole) <= count; i += hn::Lanes(whole)) convert(whole, i);
  for (; i < count; ++i) convert(hn::CappedTag<float, 1>(), i);
}

template <typename Half>
HWY_INLINE void promote(const Half* from, float* to, size_t count) {
  for_each_vector(count, [=](auto floats, size_t i) HWY_ATTR {
    const hn::Rebind<Half, decltype(floats)> halves;
    hn::StoreU(hn::PromoteTo(floats, hn::LoadU(halves, from + i)), floats, to + i);
  });
}

void widen_bf16(const void* from, float* to, size_t count) {
  promote(static_cast<const hwy::bfloat16_t*>(from), to, count);
}

// Highway 1.0's own demotion to bf16 truncates.
void narrow_to_bf16(const float* from, void* to, size_t count) {
  for_each_vector(count, [=](auto floats, size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(floats)> words;
    const hn::Rebind<uint16_t, decltype(floats)> halves;
    const auto value = hn::LoadU(floats, from + i);
    const auto bits = hn::BitCast(words, value);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::Add(bits, hn::Add(is_odd, hn::Set(words, 0x7FFF)));
    const auto quiet_nan = hn::Or(bits, hn::Set(words, 0x400000));
    const auto chosen = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(value)), quiet_nan, rounded);
    hn::StoreU(hn::TruncateTo(halves, hn::ShiftRight<16>(chosen)), halves, static_cast<uint16_t*>(to) + i);
  });
}

#if HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64

void widen_f16(const void* from, float* to, size_t count) {
  promote(static_cast<const hwy::float16_t*>(from), to, count);
}

void narrow_to_f16(const float* from, void* to, size_t count) {
  for_each_vector(count, [=](auto floats, size_t i) HWY_ATTR {
    const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
    hn::StoreU(hn::DemoteTo(halves, hn::LoadU(floats, from + i)), halves, static_cast<hwy::float16_t*>(to) + i);
  });
}

#else  // With no instruction for fp16, Highway 1.0 truncates, and loses infinity and NaN. The compiler does neither.

void widen_f16(const void* from, float* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    _Float16 half;
    std::memcpy(&half, static_cast<const std::byte*>(from) + i * sizeof half, sizeof half);
    to[i] = half;
  }
}

void narrow_to_f16(const float* from, void* to, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto half = static_cast<_Float16>(from[i]);
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof half, &half, sizeof half);
  }
}

#endif

}  // namespace floorline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace floorline {

HWY_EXPORT(widen_f16);
HWY_EXPORT(widen_bf16);
HWY_EXPORT(narrow_to_f16);
HWY_EXPORT(narrow_to_bf16);

void widen_f16(const void* from, float* to, size_t count) { HWY_DYNAMIC_DISPATCH(widen_f16)(from, to, count); }

void widen_bf16(const void* from, float* to, size_t count) { HWY_DYNAMIC_DISPATCH(widen_bf16)(from, to, count); }

void narrow_to_f16(const float* from, void* to, size_t count) { HWY_DYNAMIC_DISPATCH(narrow_to_f16)(from, to, count); }

void narrow_to_bf16(const float* from, void* to, size_t count) {
  HWY_DYNAMIC_DISPATCH(narrow_to_bf16)(from, to, count);
}

}  // namespace floorline
#endif
