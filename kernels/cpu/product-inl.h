// The matrix product under linear layers, convolutions and attention: a few rows of x times a few panels of weights,
// with the whole result held in registers.

#if defined(FLOORLINE_CPU_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLOORLINE_CPU_PRODUCT_INL_H
#undef FLOORLINE_CPU_PRODUCT_INL_H
#else
#define FLOORLINE_CPU_PRODUCT_INL_H
#endif

#include <algorithm>
#include <utility>

#include "kernels/cpu/amx.h"
#include "kernels/cpu/pairs-inl.h"
#include "kernels/device.h"

HWY_BEFORE_NAMESPACE();
namespace floorline::cpu::HWY_NAMESPACE {

inline constexpr int kVectorsPerPanel = kPanelWidth / kLanes;

// A tile's sums fill three quarters of the registers: 12 of AVX2's 16, or 24 of AVX-512's and NEON's 32.
inline constexpr int kTileSums = kLanes == 16 || HWY_ARCH_ARM_A64 ? 24 : 12;
inline constexpr int kMostTileRows = 6;
inline constexpr int kTileRows = std::clamp(kTileSums / kVectorsPerPanel, 1, kMostTileRows);
inline constexpr int kWideTilePanels = 4;

// How many panels to take at once with this many rows: a wide tile where its sums fit.
constexpr int tile_panels(int rows) {
  return std::min(rows, kTileRows) * kWideTilePanels * kVectorsPerPanel <= kTileSums ? kWideTilePanels : 1;
}

// A place in each of kCount evenly spaced lines. x86 addresses three of them from one pointer and the stride. The
// compiler is kept from seeing how the pointers are related, or it would give each line a register, and run out.
template <typename T, int kCount>
class Cursor {
 public:
  HWY_INLINE Cursor(const T* first, int64_t stride) : stride_bytes_(stride * sizeof(T)) {
#pragma GCC unroll 2
    for (int i = 0; i < kCount; i += 3) pointers_[i / 3] = reinterpret_cast<const char*>(first + i * stride);
  }

  HWY_INLINE const T* operator[](int line) const {
    return reinterpret_cast<const T*>(pointers_[line / 3] + line % 3 * stride_bytes_);
  }

  HWY_INLINE void advance(int count) {
    asm("" : "+r"(stride_bytes_));
#pragma GCC unroll 2
    for (const char*& pointer : pointers_) asm("" : "=r"(pointer) : "0"(pointer + count * sizeof(T)));
  }

 private:
  const char* pointers_[ceil_div(kCount, 3)];
  int64_t stride_bytes_;
};

// Left to choose among the three forms of the instruction, GCC moves the sums about, and with 16 registers spills.
template <typename Weight>
HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
  if constexpr (kIsPair<Weight>) return add_pair_products(sum, a, b);
#if HWY_TARGET == HWY_AVX2
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

// bf16 weights lie in pairs even where they are widened to fp32, so a sum over them starts on an even step.
template <typename Weight>
inline constexpr int kLeastSteps = std::is_same_v<Weight, hwy::bfloat16_t> ? 2 : 1;

// One vector of a panel's line.
template <typename Weight>
HWY_INLINE Vector load_weights(const Weight* panel, int step, int vector) {
  if constexpr (kLeastSteps<Weight> == 2) {
    const Vector pairs = load(reinterpret_cast<const Bf16Pair*>(panel) + step / 2 * kPanelWidth + vector * kLanes);
    return step % 2 == 0 ? firsts_of(pairs) : seconds_of(pairs);
  } else {
    return load(panel + step * kPanelWidth + vector * kLanes);
  }
}

template <int kSteps, int kRows, int kVectors, int kPanels, typename Weight>
HWY_INLINE void add_steps(Vector (&sums)[kRows][kVectors], Cursor<FactorOf<Weight>, kRows>& x,
                          Cursor<Weight, kPanels>& panels) {
#pragma GCC unroll 4
  for (int k = 0; k < kSteps; ++k) {
    Vector weights[kVectors];
#pragma GCC unroll 16
    for (int vector = 0; vector < kVectors; ++vector)
      weights[vector] = load_weights(panels[vector / kVectorsPerPanel], k, vector % kVectorsPerPanel);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const Vector value = splat(x[row][k]);
#pragma GCC unroll 16
      for (int vector = 0; vector < kVectors; ++vector) add_product<Weight>(sums[row][vector], value, weights[vector]);
    }
    x.advance(0);  // Or the steps would share addresses, in registers.
    panels.advance(0);
  }
  x.advance(kSteps);
  panels.advance(kSteps * kPanelWidth);
}

template <int kRows, int kPanels, typename Weight>
HWY_NOINLINE void multiply_in_registers(const Tile<Weight>& tile) {
  constexpr int kVectors = kPanels * kVectorsPerPanel;
  Vector sums[kRows][kVectors];
#pragma GCC unroll 64
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int row = i / kVectors, vector = i % kVectors;
    sums[row][vector] = tile.bias ? load(tile.bias + vector * kLanes) : splat(0);
    if (tile.addend)
      sums[row][vector] = hn::Add(sums[row][vector], load(tile.addend + row * tile.addend_stride + vector * kLanes));
  }

  Cursor<Weight, kPanels> panels(tile.panels, tile.panel_stride);
  Cursor<char, kPanels> upcoming(static_cast<const char*>(tile.upcoming), tile.panel_stride * sizeof(Weight));
  int owed_bytes = 0;
  for (int run = 0; run < tile.runs; ++run) {
    Cursor<FactorOf<Weight>, kRows> x(tile.x + run * tile.run_stride, tile.x_stride);
    for (int left = tile.depth / kGroupDepth; left > 0; --left) {
      for (owed_bytes += tile.upcoming_bytes_per_group; owed_bytes > 0; owed_bytes -= kCacheLineBytes) {
#pragma GCC unroll 4
        for (int panel = 0; panel < kPanels; ++panel) __builtin_prefetch(upcoming[panel], 0, 2);
        upcoming.advance(kCacheLineBytes);
        asm("" : "+r"(owed_bytes));  // Counting the turns beforehand costs more than the one that is usual.
      }
      add_steps<kGroupDepth>(sums, x, panels);
    }
    for (int left = tile.depth % kGroupDepth / kLeastSteps<Weight>; left > 0; --left)
      add_steps<kLeastSteps<Weight>>(sums, x, panels);
    if (tile.depth % kLeastSteps<Weight>) add_steps<1>(sums, x, panels);
  }

  float* const y = tile.y;
  const int64_t y_stride = tile.y_stride;
#pragma GCC unroll 64
  for (int i = 0; i < kRows * kVectors; ++i)
    store(sums[i / kVectors][i % kVectors], y + i / kVectors * y_stride + i % kVectors * kLanes);
}

// Kernels are written for any unit, which is this or AmxUnit.
template <typename WeightType>
struct VectorUnit {
  using Weight = WeightType;
  static constexpr int kRows = kTileRows;

  static constexpr int panels_for(int rows) { return tile_panels(rows); }
  static Range rows_of(int total, int tile) { return piece(total, ceil_div(total, kRows), tile); }

  // For up to kRows rows and any number of panels. Copying the tile would wait for every earlier store to land.
  template <int kMostRows = kRows>
  HWY_INLINE static void multiply(Tile<Weight>&& tile, int rows, int panels) {
    if constexpr (kMostRows > 1) {
      if (rows < kMostRows) return multiply<kMostRows - 1>(std::move(tile), rows, panels);
    }
    constexpr int kWide = tile_panels(kMostRows);
    while (panels > 0) {
      const int taken = panels >= kWide ? kWide : 1;
      taken == 1 ? multiply_in_registers<kMostRows, 1>(tile) : multiply_in_registers<kMostRows, kWide>(tile);
      panels -= taken;
      tile.skip_panels(taken);
    }
  }
};

// Calls action with a null pointer to the unit that a product's factors are rounded for, or else to `Otherwise`.
template <typename Otherwise, typename Action>
HWY_INLINE void with_unit(const DeviceInfo& device, bool allow_bf16, const Action& action) {
  if (!allow_bf16 || device.bf16_unit == Bf16Unit::kOff) return action(static_cast<Otherwise*>(nullptr));
  device.bf16_unit == Bf16Unit::kAmx ? action(static_cast<AmxUnit*>(nullptr))
                                     : action(static_cast<VectorUnit<Bf16Pair>*>(nullptr));
}

}  // namespace floorline::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
