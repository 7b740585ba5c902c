#include "tests/emulator/fragment_layouts.h"

#if __has_include(<cute/tensor.hpp>)
#define FLOORLINE_HAS_CUTE
#include <gtest/gtest.h>

#include <cute/tensor.hpp>
#endif

namespace floorline::test {

FragmentLayouts manual_layouts() {
  const auto group = [](int lane) { return lane / 4; };
  const auto paired = [](int lane, int value) { return 2 * (lane % 4) + value % 2; };
  return {
      .a = [=](int lane, int i) { return group(lane) + 8 * (i / 2 % 2) + 16 * (paired(lane, i) + 8 * (i / 4)); },
      .b = [=](int lane, int i) { return group(lane) + 8 * (paired(lane, i) + 8 * (i / 2)); },
      .accumulator = [=](int lane, int i) { return group(lane) + 8 * (i / 2) + 16 * paired(lane, i); },
      .loaded = [=](int lane, int i) { return paired(lane, i) + 8 * (8 * (i / 2) + group(lane)); },
      .loaded_transposed = [=](int lane, int i) { return group(lane) + 8 * (8 * (i / 2) + paired(lane, i)); },
      .in_tile = [](int row, int depth) { return 64 * row + (depth ^ 8 * (row % 8)); },
      .descriptor = [](int row, int depth) { return uint64_t{0x4000'0040'0001'0000} + (128 * row + 2 * depth) / 16; },
      .warpgroup_accumulator =
          [=](int thread, int i) {
            return 16 * (thread / 32) + group(thread % 32) + 8 * (i / 2 % 2) + 64 * (paired(thread, i) + 8 * (i / 4));
          },
  };
}

#ifdef FLOORLINE_HAS_CUTE

namespace {

template <typename Layout>
int element(int lane, int value) {
  return Layout{}(lane, value);
}

// A copy's two layouts take a lane and a bit of its own to a bit of the whole.
template <typename Instruction>
int loaded_element(int lane, int value) {
  using Traits = cute::Copy_Traits<Instruction>;
  const int bit = typename Traits::DstLayout{}(lane, 16 * value);
  for (int source = 0; source < 32 * 8; ++source)
    if (typename Traits::SrcLayout{}(source / 8, 16 * (source % 8)) == bit) return source;
  return -1;
}

using Wgmma = cute::SM90_64x256x16_F32F16F16_SS<cute::GMMA::Major::K, cute::GMMA::Major::K>;

auto swizzled_tile() {
  alignas(1024) static cute::half_t memory[256 * 64];
  return cute::make_tensor(
      cute::make_smem_ptr(memory),
      cute::tile_to_shape(cute::GMMA::Layout_K_SW128_Atom<cute::half_t>{}, cute::Shape<cute::_256, cute::_64>{}));
}

int place_in_tile(int row, int depth) {
  return static_cast<int>(&swizzled_tile()(row, depth) - &swizzled_tile()(0, 0));
}

// On the host CuTe takes every shared address for 0, and prints that it cannot do better.
uint64_t descriptor_at(int row, int depth) {
  testing::internal::CaptureStdout();
  const auto descriptors = cute::make_tiled_mma(Wgmma{}).get_slice(0).partition_fragment_A(swizzled_tile());
  testing::internal::GetCapturedStdout();
  return descriptors(0, row / 64, depth / 16);
}

}  // namespace

std::optional<FragmentLayouts> cute_layouts() {
  using Half = cute::MMA_Traits<cute::SM80_16x8x16_F32F16F16F32_TN>;
  using Bfloat = cute::MMA_Traits<cute::SM80_16x8x16_F32BF16BF16F32_TN>;
  static_assert(std::is_same_v<Half::ALayout, Bfloat::ALayout> && std::is_same_v<Half::BLayout, Bfloat::BLayout> &&
                std::is_same_v<Half::CLayout, Bfloat::CLayout>);
  return FragmentLayouts{.a = element<Half::ALayout>,
                         .b = element<Half::BLayout>,
                         .accumulator = element<Half::CLayout>,
                         .loaded = loaded_element<cute::SM75_U32x4_LDSM_N>,
                         .loaded_transposed = loaded_element<cute::SM75_U16x8_LDSM_T>,
                         .in_tile = place_in_tile,
                         .descriptor = descriptor_at,
                         .warpgroup_accumulator = element<cute::MMA_Traits<Wgmma>::CLayout>};
}

#else

std::optional<FragmentLayouts> cute_layouts() { return std::nullopt; }

#endif

}  // namespace floorline::test
