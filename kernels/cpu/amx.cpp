// A tile register is up to 16 rows of 64 bytes. Of the eight, four hold the sums of 32 rows by two panels, two hold 16
// pairs of each of those rows, and two hold 16 steps of each panel, which lie in memory just as the instruction wants.

#include "kernels/cpu/amx.h"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace floorline::cpu {
namespace {

constexpr int kSide = 16;
constexpr int kSums = 0;  // The upper rows' two panels, then the lower rows'.
constexpr int kFactors = 4;
constexpr int kWeights = 6;

#ifdef __x86_64__
// GCC's intrinsics for these do not tell it which memory they read, so it may drop the stores that fill it.
void load_configuration(const TileConfiguration& configuration) { asm volatile("ldtilecfg %0" : : "m"(configuration)); }

void store_configuration(TileConfiguration& configuration) { asm volatile("sttilecfg %0" : "=m"(configuration)); }

template <int kTile>
void zero_tile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

template <int kTile, typename T>
void load_tile(const T* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1,4), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
void store_tile(float* to, int64_t stride) {  // NOLINT(readability-non-const-parameter)
  asm volatile("tilestored %%tmm%c2, (%0,%1,4)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
}

template <int kHalf, int kPanel>
void add_tile_product() {
  asm volatile("tdpbf16ps %%tmm%c0, %%tmm%c1, %%tmm%c2"
               :
               : "i"(kWeights + kPanel), "i"(kFactors + kHalf), "i"(kSums + 2 * kHalf + kPanel));
}
#else  // No device has this unit there.
void load_configuration(const TileConfiguration&) { std::abort(); }
void store_configuration(TileConfiguration&) {}
template <int>
void zero_tile() {}
template <int, typename T>
void load_tile(const T*, int64_t) {}
template <int>
void store_tile(float*, int64_t) {}
template <int, int>
void add_tile_product() {}
#endif

// Calls action<half, panel>() for each register of sums that is in use.
template <int kHalves, int kPanels, typename Action>
void for_each_sum(const Action& action) {
  action.template operator()<0, 0>();
  if constexpr (kPanels > 1) action.template operator()<0, 1>();
  if constexpr (kHalves > 1) action.template operator()<1, 0>();
  if constexpr (kHalves > 1 && kPanels > 1) action.template operator()<1, 1>();
}

// Registers are not renamed, so each is loaded just before its first product, while the others are still in use.
template <int kHalves, int kPanels>
void add_sixteen_steps(const Bf16Pair* x, int64_t x_stride, const Bf16Pair* panels, int64_t panel_stride) {
  for_each_sum<kHalves, kPanels>([&]<int kHalf, int kPanel> {
    if constexpr (kPanel == 0) load_tile<kFactors + kHalf>(x + kHalf * kSide * x_stride, x_stride);
    if constexpr (kHalf == 0) load_tile<kWeights + kPanel>(panels + kPanel * panel_stride, kPanelWidth);
    add_tile_product<kHalf, kPanel>();
  });
}

// What follows either factor is not the tile's to read, so both are copied and padded with zeros.
template <int kHalves, int kPanels>
void add_last_steps(const Tile<Bf16Pair>& tile, int rows, const Bf16Pair* x, const Bf16Pair* panels, int steps) {
  alignas(64) Bf16Pair factors[kHalves * kSide][kSide] = {}, weights[kPanels][kSide * kPanelWidth] = {};
  for (int row = 0; row < rows; ++row) std::copy_n(x + row * tile.x_stride, steps, factors[row]);
  for (int panel = 0; panel < kPanels; ++panel)
    std::copy_n(panels + panel * tile.panel_stride, steps * kPanelWidth, weights[panel]);
  add_sixteen_steps<kHalves, kPanels>(&factors[0][0], kSide, &weights[0][0], kSide * kPanelWidth);
}

template <int kHalves, int kPanels>
void start_sums(const Tile<Bf16Pair>& tile, int rows) {
  const float* start = tile.addend ? tile.addend : tile.bias;
  int64_t stride = tile.addend ? tile.addend_stride : 0;
  if (tile.bias && tile.addend) {
    for (int row = 0; row < rows; ++row) {
      float sums[kPanels * kPanelWidth];
      for (int i = 0; i < kPanels * kPanelWidth; ++i) sums[i] = tile.bias[i] + start[row * stride + i];
      std::memcpy(tile.y + row * tile.y_stride, sums, sizeof sums);
    }
    start = tile.y;
    stride = tile.y_stride;
  }
  for_each_sum<kHalves, kPanels>([&]<int kHalf, int kPanel> {
    constexpr int kTile = kSums + 2 * kHalf + kPanel;
    start ? load_tile<kTile>(start + kHalf * kSide * stride + kPanel * kPanelWidth, stride) : zero_tile<kTile>();
  });
}

template <int kHalves, int kPanels>
void multiply_in_tiles(const Tile<Bf16Pair>& tile, int rows) {
  start_sums<kHalves, kPanels>(tile, rows);
  const auto* upcoming = static_cast<const char*>(tile.upcoming);
  const int whole = tile.depth / kSide * kSide;
  int owed_bytes = 0;
  for (int run = 0; run < tile.runs; ++run) {
    const Bf16Pair* const x = tile.x + run * tile.run_stride;
    const Bf16Pair* const panels = tile.panels + int64_t{run} * tile.depth * kPanelWidth;
    for (int step = 0; step < whole; step += kSide) {
      add_sixteen_steps<kHalves, kPanels>(x + step, tile.x_stride, panels + step * kPanelWidth, tile.panel_stride);
      owed_bytes += kSide / kGroupDepth * tile.upcoming_bytes_per_group;
      for (; owed_bytes > 0; owed_bytes -= kCacheLineBytes, upcoming += kCacheLineBytes)
        for (int panel = 0; panel < kPanels; ++panel)
          __builtin_prefetch(upcoming + panel * tile.panel_stride * sizeof(Bf16Pair), 0, 2);
    }
    if (whole < tile.depth)
      add_last_steps<kHalves, kPanels>(tile, rows, x + whole, panels + whole * kPanelWidth, tile.depth - whole);
  }
  for_each_sum<kHalves, kPanels>([&]<int kHalf, int kPanel> {
    store_tile<kSums + 2 * kHalf + kPanel>(tile.y + kHalf * kSide * tile.y_stride + kPanel * kPanelWidth,
                                           tile.y_stride);
  });
}

}  // namespace

AmxUnit::~AmxUnit() {
  if (rows_ > 0) load_configuration(before_);
}

void AmxUnit::configure(int rows) {
  if (rows == rows_) return;
  if (std::exchange(rows_, rows) == 0) store_configuration(before_);
  const int upper = std::min(rows, kSide), lower = rows - upper;
  const int heights[] = {upper, upper, lower, lower, upper, lower, kSide, kSide};
  TileConfiguration configuration{.palette = 1};
  for (int tile = 0; tile < std::ssize(heights); ++tile) {
    configuration.rows[tile] = heights[tile];
    configuration.row_bytes[tile] = heights[tile] > 0 ? kCacheLineBytes : 0;
  }
  load_configuration(configuration);
}

void AmxUnit::multiply(Tile<Bf16Pair>&& tile, int rows, int panels) {
  configure(rows);
  for (; panels >= 2; panels -= 2, tile.skip_panels(2))
    rows > kSide ? multiply_in_tiles<2, 2>(tile, rows) : multiply_in_tiles<1, 2>(tile, rows);
  if (panels > 0) rows > kSide ? multiply_in_tiles<2, 1>(tile, rows) : multiply_in_tiles<1, 1>(tile, rows);
}

double AmxUnit::multiply_in_place(int steps) {
  configure(kRows);
  for (int step = 0; step < steps; ++step)
    for_each_sum<2, 2>([]<int kHalf, int kPanel> { add_tile_product<kHalf, kPanel>(); });
  return 2.0 * steps * kRows * (2 * kPanelWidth) * (2 * kSide);
}

}  // namespace floorline::cpu
