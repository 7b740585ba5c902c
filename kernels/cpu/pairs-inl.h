// bf16 arithmetic on vectors, each lane of which holds the bits of one Bf16Pair.
// Highway has no operations for AVX-512 BF16 before version 1.1, and one target serves processors with and without it,
// so the two instructions are written out. They run only on a device that has a Bf16Unit. On the other targets the
// same arithmetic is spelled in fp32, which lets any machine test the kernels.

#if defined(FLOORLINE_CPU_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_CPU_PAIRS_INL_H
#undef FLOORLINE_CPU_PAIRS_INL_H
#else
#define FLOORLINE_CPU_PAIRS_INL_H
#endif

#include <bit>
#include <cstring>

#include "kernels/cpu/tile.h"
#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

using Words = hn::RebindToUnsigned<Floats>;

HWY_INLINE Vector splat(Bf16Pair pair) { return splat(std::bit_cast<float>(pair)); }
HWY_INLINE Vector load(const Bf16Pair* from) { return load(reinterpret_cast<const float*>(from)); }
HWY_INLINE void store(Vector pairs, Bf16Pair* to) { store(pairs, reinterpret_cast<float*>(to)); }

HWY_INLINE Vector firsts_of(Vector pairs) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Words(), pairs)));
}

HWY_INLINE Vector seconds_of(Vector pairs) { return hn::And(pairs, splat(Bf16Pair{0xFFFF0000})); }

#if HWY_TARGET == HWY_AVX3

// The values of `low` and then those of `high`, in order, each rounded to the nearest bf16.
HWY_INLINE Vector round_to_pairs(Vector low, Vector high) {
  Vector pairs;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs.raw) : "vm"(low.raw), "v"(high.raw));
  return pairs;
}

// Each lane's two values, rounded.
HWY_INLINE Vector pair_up(Vector firsts, Vector seconds) {
  const auto places = hn::Iota(Words(), 0);
  const auto order = hn::Add(hn::Or(places, hn::ShiftLeft<16>(places)), hn::Set(Words(), kLanes << 16));
  const auto halves = hn::BitCast(Words(), round_to_pairs(firsts, seconds));
  return hn::BitCast(Floats(), hn::Vec<Words>{_mm512_permutexvar_epi16(order.raw, halves.raw)});
}

HWY_INLINE void add_pair_products(Vector& sum, Vector a, Vector b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
}

#else

// The nearest bf16, in the high half. Rounding a NaN's bits could make it an infinity or a zero.
HWY_INLINE hn::Vec<Words> rounded_bits(Vector value) {
  const auto bits = hn::BitCast(Words(), hn::IfThenElse(hn::IsNaN(value), splat(Bf16Pair{0x7FC00000}), value));
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
  return hn::And(hn::Add(hn::Add(bits, is_odd), hn::Set(Words(), 0x7FFF)), hn::Set(Words(), 0xFFFF0000));
}

HWY_INLINE Vector pair_up(Vector firsts, Vector seconds) {
  return hn::BitCast(Floats(), hn::Or(hn::ShiftRight<16>(rounded_bits(firsts)), rounded_bits(seconds)));
}

HWY_INLINE Vector round_to_pairs(Vector low, Vector high) { return pair_up(evens_of(low, high), odds_of(low, high)); }

HWY_INLINE void add_pair_products(Vector& sum, Vector a, Vector b) {
  sum = hn::MulAdd(firsts_of(a), firsts_of(b), hn::MulAdd(seconds_of(a), seconds_of(b), sum));
}

#endif

// A row as the factors of a product, with zeros to the end of the last vector. Nothing past `width` is read.
// `to` may be where `from` is.
HWY_INLINE void write_factors(const float* from, int width, Bf16Pair* to) {
  int i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes)
    store(round_to_pairs(load(from + i), load(from + i + kLanes)), to + i / 2);
  if (i == width) return;
  const Vector high = width - i > kLanes ? load_first(width - i - kLanes, from + i + kLanes) : splat(0);
  store(round_to_pairs(load_first(width - i, from + i), high), to + i / 2);
}

HWY_INLINE void write_factors(const float* from, int width, float* to) {
  for (int i = 0; i < width; i += kLanes) store(load_first(width - i, from + i), to + i);
}

HWY_INLINE void write_factors(const hwy::bfloat16_t* from, int width, Bf16Pair* to) {
  int i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes) store(load(reinterpret_cast<const Bf16Pair*>(from + i)), to + i / 2);
  if (i == width) return;
  store(splat(0), to + i / 2);
  std::memcpy(to + i / 2, from + i, (width - i) * sizeof *from);
}

// Rounds a row, and writes nothing past `width`.
HWY_INLINE void round_row(const float* from, int width, hwy::bfloat16_t* to) {
  const int whole = width / (2 * kLanes) * (2 * kLanes);
  write_factors(from, whole, reinterpret_cast<Bf16Pair*>(to));
  if (whole == width) return;
  Bf16Pair last[kLanes];
  write_factors(from + whole, width - whole, last);
  std::memcpy(to + whole, last, (width - whole) * sizeof *to);
}

// Makes a matrix's columns the rows of panels, for a product over its rows. Only `rows` by `width` values are read.
template <typename Element, typename Factor>
HWY_INLINE void write_columns_as_panels(const Element* from, int64_t stride, int rows, int width, Factor* to,
                                        int64_t panel_stride) {
  for (int step = 0; step < count_of<Factor>(rows); ++step) {
    const int row = kIsPair<Factor> ? 2 * step : step;
    const Element* const values = from + row * stride;
    for (int column = 0; column < round_up(width, kPanelWidth); column += kLanes) {
      Vector factors = load_first(width - column, values + column);
      if constexpr (kIsPair<Factor>)
        factors = pair_up(factors, row + 1 < rows ? load_first(width - column, values + stride + column) : splat(0));
      store(factors, to + column / kPanelWidth * panel_stride + step * kPanelWidth + column % kPanelWidth);
    }
  }
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
