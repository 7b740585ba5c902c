// On a GPU these check the asm strings and their constraints, and in the emulator the host bodies.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "kernels/cuda/wgmma_layout.h"
#include "tests/emulator/fragment_layouts.h"
#include "tests/emulator/stream_fixture.h"
#include "tests/emulator/wrapper_kernels.h"

namespace floorline::test {
namespace {

using CudaWrapper = CudaStreamTest;

TEST_F(CudaWrapper, LoadsAndStores16BytesInGlobalAndSharedMemory) {
  auto* to = allocate<uint32_t>(4 * kWarp);
  reverse_packs(upload(counting<uint32_t>(4 * kWarp)), to, context());
  const std::vector<uint32_t> found = download(to, 4 * kWarp);
  for (int i = 0; i < 4 * kWarp; ++i) EXPECT_EQ(found[i], 4 * (kWarp - 1 - i / 4) + i % 4) << "word " << i;
}

TEST_F(CudaWrapper, DynamicSharedMemoryMayGrowPast48KiBAndShrinkAgain) {
  for (const int count : {100, 15'000, 200, 14'000}) {
    std::vector<uint32_t> expected = counting<uint32_t>(count);
    uint32_t* words = upload(expected);
    reverse_words(words, count, context());
    std::ranges::reverse(expected);
    EXPECT_EQ(download(words, count), expected) << count << " words";
  }
}

TEST_F(CudaWrapper, Exp2IsWithinTwoUnitsAndFlushesSubnormals) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> x = {-kInfinity, -127, 0, 128, std::nanf("")};
  const size_t special = x.size();
  while (x.size() < kWarp) x.push_back(9.3F * (x.size() - special) - 125.5F);
  float* values = upload(x);
  raise_two_to(values, context());

  const std::vector<float> found = download(values, kWarp);
  EXPECT_THAT(std::vector(found.begin(), found.begin() + special),
              testing::ElementsAre(0, 0, 1, kInfinity, testing::IsNan()));
  for (size_t i = special; i < kWarp; ++i)
    EXPECT_NEAR(found[i] / std::exp2(double{x[i]}), 1, 2.5 * std::numeric_limits<float>::epsilon()) << "2^" << x[i];
}

TEST_F(CudaWrapper, LanesShuffleAndVote) {
  constexpr uint32_t kOddLanes = 0x8123'4D06;
  std::vector<uint32_t> offered(kWarp);
  for (int lane = 0; lane < kWarp; ++lane) offered[lane] = 10 * lane + (kOddLanes >> lane & 1);
  auto* received = allocate<uint32_t>(3 * kWarp);
  exchange_words(upload(offered), received, context());

  std::vector<uint32_t> expected;
  for (int lane = 0; lane < kWarp; ++lane) expected.insert(expected.end(), {offered[3], offered[lane ^ 5], kOddLanes});
  EXPECT_EQ(download(received, 3 * kWarp), expected);
}

TEST_F(CudaWrapper, LoadsAWordAndAPackPastL1) {
  auto* to = allocate<uint32_t>(5);
  load_past_l1(upload<int32_t>({9}), upload(counting<uint32_t>(4)), to, context());
  EXPECT_THAT(download(to, 5), testing::ElementsAre(0, 1, 2, 3, 9));
}

class CudaWrapperFromSm80 : public CudaStreamTest {
 protected:
  void SetUp() override {
    CudaStreamTest::SetUp();
    if (device && device->info().compute_capability < 80) GTEST_SKIP() << "this GPU is older than sm_80";
  }
};

TEST_F(CudaWrapperFromSm80, AsyncCopiesArriveByGroupAndInvalidOnesBringZeros) {
  constexpr uint32_t kValidLanes = 0xF0F0'5A5B;
  constexpr int kWords = 2 * 4 * kWarp;
  auto* to = allocate<uint32_t>(kWords);
  copy_two_groups(upload(counting<uint32_t>(kWords)), kValidLanes, to, context());
  const std::vector<uint32_t> found = download(to, kWords);
  for (int i = 0; i < kWords; ++i) EXPECT_EQ(found[i], kValidLanes >> (i / 4 % kWarp) & 1 ? i : 0) << "word " << i;
}

class CudaFragments : public CudaWrapperFromSm80, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    CudaWrapperFromSm80::SetUp();
    if (IsSkipped()) return;
    const auto found = GetParam() == "Cute" ? cute_layouts() : manual_layouts();
    if (!found) GTEST_SKIP() << "needs CuTe's headers: scripts/test --references";
    layouts = *found;
  }

  FragmentLayouts layouts;
};

INSTANTIATE_TEST_SUITE_P(, CudaFragments, testing::Values("Manual", "Cute"),
                         [](const auto& source) { return source.param; });

TEST_P(CudaFragments, LdmatrixDealsOutTheRowsThatTheLanesPointAt) {
  std::vector<int32_t> row_of_lane(kWarp);
  for (int lane = 0; lane < kWarp; ++lane) row_of_lane[lane] = (7 * lane + 3) % kWarp;
  auto* fragments = allocate<uint16_t>(8 * kWarp);

  for (const bool transposed : {false, true}) {
    load_fragments(upload(counting<uint16_t>(8 * kWarp)), upload(row_of_lane), transposed, fragments, context());
    const std::vector<uint16_t> found = download(fragments, 8 * kWarp);
    for (int i = 0; i < 8 * kWarp; ++i) {
      const int source = (transposed ? layouts.loaded_transposed : layouts.loaded)(i / 8, i % 8);
      ASSERT_EQ(found[i], 8 * row_of_lane.at(source / 8) + source % 8) << "value " << i << ", trans " << transposed;
    }
  }
}

// Small integers, whose products and sums are exact in every type.
std::vector<float> seeded_integers(int count) {
  std::mt19937 generator(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<int>(generator() % 61) - 30;
  return values;
}

template <size_t kWords>
void deal(const std::vector<float>& matrix, const FragmentLayout& layout, int lane, DType dtype,
          auto (&words)[kWords]) {
  std::vector<float> values(sizeof words / size_of(dtype));
  for (size_t i = 0; i < values.size(); ++i) values[i] = matrix.at(layout(lane, i));
  convert_from_float(dtype, values.data(), words, values.size());
}

TEST_P(CudaFragments, MmaAddsTheProductToTheAccumulator) {
  const std::vector<float> a = seeded_integers(16 * 16);
  const std::vector<float> b = seeded_integers(8 * 16);
  const std::vector<float> c = counting<float>(16 * 8);
  std::vector<float> expected = c;
  for (int m = 0; m < 16; ++m)
    for (int n = 0; n < 8; ++n)
      for (int k = 0; k < 16; ++k) expected[m + 16 * n] += a[m + 16 * k] * b[n + 8 * k];

  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    std::vector<MmaRegisters> lanes(kWarp);
    for (int lane = 0; lane < kWarp; ++lane) {
      deal(a, layouts.a, lane, dtype, lanes[lane].a);
      deal(b, layouts.b, lane, dtype, lanes[lane].b);
      deal(c, layouts.accumulator, lane, DType::kF32, lanes[lane].accumulator);
    }
    MmaRegisters* registers = upload(lanes);
    multiply_fragments(dtype, registers, context());

    lanes = download(registers, kWarp);
    std::vector<float> found(expected.size(), std::nanf(""));
    for (int lane = 0; lane < kWarp; ++lane)
      for (int i = 0; i < 4; ++i) found.at(layouts.accumulator(lane, i)) = lanes[lane].accumulator[i];
    EXPECT_EQ(found, expected) << name_of(dtype);
  }
}

TEST_P(CudaFragments, WgmmasDescriptorsAndAccumulatorsAreWhereKernelsExpectThem) {
  for (int row = 0; row < 256; row += cuda::kWgmmaRows)
    for (int depth = 0; depth < 64; depth += cuda::kWgmmaDepth)
      EXPECT_EQ(cuda::describe_factor(2 * (64 * row + depth)), layouts.descriptor(row, depth)) << row << ", " << depth;
  for (int thread = 0; thread < cuda::kWarpgroupSize; ++thread)
    for (int i = 0; i < 128; ++i)
      ASSERT_EQ(cuda::accumulator_row(thread, i) + 64 * cuda::accumulator_column(thread, i),
                layouts.warpgroup_accumulator(thread, i));
}

class CudaHopperFragments : public CudaFragments {
 protected:
  void SetUp() override {
    CudaFragments::SetUp();
    if (!IsSkipped() && !device->info().has_wgmma) GTEST_SKIP() << "only an H100 or its kin has wgmma";
  }
};

INSTANTIATE_TEST_SUITE_P(, CudaHopperFragments, testing::Values("Manual", "Cute"),
                         [](const auto& source) { return source.param; });

TEST_P(CudaHopperFragments, WgmmaMultipliesSwizzledTiles) {
  const std::vector<float> factors = seeded_integers(2 * kTileValues);
  std::vector<float> swizzled(factors.size()), expected(64 * 256);
  for (int i = 0; i < 2 * kTileValues; ++i)
    swizzled.at(i / kTileValues * kTileValues + layouts.in_tile(i / 64 % 256, i % 64)) = factors[i];
  for (int i = 0; i < 64 * 256; ++i)
    for (int k = 0; k < 64; ++k)
      expected[i] += factors[(64 + i % 64) * 64 + k] * factors[kTileValues + i / 64 * 64 + k];

  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    std::vector<uint16_t> tiles(swizzled.size());
    convert_from_float(dtype, swizzled.data(), tiles.data(), tiles.size());
    const uint16_t* on_device = upload(tiles);
    for (const int columns : {16, 32, 48, 64, 96, 128, 144, 192, 256}) {
      for (const bool adds : {true, false}) {
        float* accumulators = upload(adds ? counting<float>(64 * columns) : std::vector(64 * columns, std::nanf("")));
        multiply_tiles(dtype, on_device, columns, adds, accumulators, context());
        const std::vector<float> found = download(accumulators, 64 * columns);
        for (int i = 0; i < 64 * columns; ++i)
          ASSERT_EQ(found[i] - (adds ? i : 0),
                    expected.at(layouts.warpgroup_accumulator(i / (columns / 2), i % (columns / 2))))
              << name_of(dtype) << ", " << columns << " columns, adds " << adds << ", value " << i;
      }
    }
  }
}

TEST_P(CudaHopperFragments, WgmmaTakesAFromRegistersAndBTransposed) {
  constexpr int kSums = 64 * cuda::kWarpgroupSize;
  const std::vector<float> a = seeded_integers(64 * 16), b = seeded_integers(32 * 64);
  std::vector<float> swizzled(b.size()), expected = counting<float>(kSums);
  for (int i = 0; i < 32 * 64; ++i) swizzled.at(layouts.in_tile(i / 64, i % 64)) = b[i];
  for (int i = 0; i < kSums; ++i) {
    const int element = layouts.warpgroup_accumulator(i / 64, i % 32), first_depth = i % 64 / 32 * 16;
    for (int k = 0; k < 16; ++k) expected[i] += a[element % 64 + 64 * k] * b[(first_depth + k) * 64 + element / 64];
  }
  const auto a_of_thread = [&](int thread, int i) {
    const int element = layouts.a(thread % kWarp, i);
    return thread / kWarp * 16 + element % 16 + 64 * (element / 16);
  };

  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    std::vector<uint32_t> fragments;
    for (int thread = 0; thread < cuda::kWarpgroupSize; ++thread) {
      uint32_t words[4];
      deal(a, a_of_thread, thread, dtype, words);
      fragments.insert(fragments.end(), std::begin(words), std::end(words));
    }
    std::vector<uint16_t> tile(swizzled.size());
    convert_from_float(dtype, swizzled.data(), tile.data(), tile.size());
    float* accumulators = upload(counting<float>(kSums));
    multiply_from_registers(dtype, upload(fragments), upload(tile), accumulators, context());
    EXPECT_EQ(download(accumulators, kSums), expected) << name_of(dtype);
  }
}

TEST_P(CudaHopperFragments, TmaSwizzlesTilesAndBringsZerosPastTheEdges) {
  constexpr int kValues = kCopiedRows * 64;
  Operand source = matrix(DType::kF16, 50, 139);  // Its padding is not zero.
  source.data = upload(counting<uint16_t>(source.rows * source.stride));
  const std::vector<TileCorner> corners = {{0, 0}, {5, 72}, {40, 64}, {3, 128}, {48, 128}, {56, 0}, {0, 192}};
  const int count = static_cast<int>(corners.size());
  auto* tiles = allocate<uint16_t>(count * kValues);
  copy_tiles(source, upload(corners), count, tiles, context());

  const std::vector<uint16_t> found = download(tiles, count * kValues);
  for (int tile = 0; tile < count; ++tile) {
    for (int i = 0; i < kValues; ++i) {
      const int row = corners[tile].row + i / 64, column = corners[tile].column + i % 64;
      ASSERT_EQ(found.at(tile * kValues + layouts.in_tile(i / 64, i % 64)),
                row < source.rows && column < source.width ? row * source.stride + column : 0)
          << "tile " << tile << ", row " << row << ", column " << column;
    }
  }
}

}  // namespace
}  // namespace floorline::test
