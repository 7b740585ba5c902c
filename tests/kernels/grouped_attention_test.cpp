// Attention with groups of query heads, a sliding window or the rotation inside it, against the float64 reference.

#include <cmath>

#include "kernels/workbench/shape_text.h"
#include "tests/kernels/op_test.h"

namespace floorline::test {
namespace {

class GroupedAttention : public OpTest {
 protected:
  // As in a model: q and k are Rotary's results, and v is still columns of the wider matrix.
  Attention with_own_strides(const char* shape, Precision precision) const {
    auto op = std::get<Attention>(parse_shape(Attention{}, shape, precision, GetParam()));
    for (Operand* turned : {&op.q, &op.k}) turned->stride = turned->padded_width();
    return op;
  }

  void TearDown() override {}  // Other tests reach every variant of these ops.
};
INSTANTIATE_TEST_SUITE_P(, GroupedAttention, kBothDevices, device_name);

// Puts NaN in the cache's rows that are not yet written, or have left the window. Beams are all at one position.
void poison_unseen_rows(const Op& any) {
  const auto& op = std::get<CachedAttention>(any);
  transform(op.cache, [&](int row, int, double value) {
    const int position = op.positions.index(row / op.shape.rows(1)), key = row % op.shape.context;
    return key >= op.window_start(position) && key < position + !op.k ? value : NAN;
  });
}

TEST_P(GroupedAttention, OfWholeSequences) {
  check_shapes(Attention{}, {"2x7x3x6+kv1+causal+masked", "1x37x4x16+kv2", "2x9x4x8+kv2+cross+masked",
                             "3x11x2x6+causal+masked+window1", "2x70x4x16+kv2+causal+masked+window19",
                             "1x40x2x8+kv1+causal+dropout+window5"});
}

TEST_P(GroupedAttention, OfMatricesWithTheirOwnStrides) {
  for (const char* shape : {"1x35x4x64+kv2+causal", "1x34x4x72+kv2+causal", "2x5x6x6+kv2+causal+masked"})
    check_variants(with_own_strides(shape, Precision::kBf16));
}

// The last block skips its first tile.
TEST_P(GroupedAttention, OfWideHeadsInAWindow) {
  check_variants(with_own_strides("1x150x1x128+causal+masked+window55", Precision::kFp16));
}

TEST_P(GroupedAttention, FillsTheCacheFromMatricesWithTheirOwnStrides) {
  for (const char* shape : {"2x5x4x8+kv2+causal", "2x5x6x6+kv3+causal"}) {
    const Attention prompt = with_own_strides(shape, Precision::kFp16);
    const KvCacheShape cache{prompt.kv_heads(), prompt.longest};
    CacheWrite op = CacheWrite::of(prompt, matrix(prompt.k.dtype, cache.rows(prompt.sequences()), prompt.head_size()));
    op.shape = cache;
    op.longest = prompt.longest;
    check_variants(op);
  }
}

TEST_P(GroupedAttention, OfADecodingStep) {
  check_shapes(
      CachedAttention{},
      {"2x9x3x6+kv1", "3x9x4x8+kv2+cross", "2x11x3x6+kv1+rotary+norm+window4", "1x1x2x2+rotary", "1x1x1x8+rotary",
       "2x300x3x64+kv1+rotary+window270", "3x40x4x16+kv2+rotary+beams+window1", "2x20x7x24+kv1+rotary+beams+window18",
       "1x20x2x128+kv1+rotary+norm", "1x19x22x80+kv2+rotary+norm", "1x20x1x8+window3"},
      poison_unseen_rows);
}

// More than one round of tiles, with scores that keep overtaking the largest so far.
TEST_P(GroupedAttention, OfADecodingStepWithScoresBeyondExp) {
  check_variants(parse_shape(CachedAttention{}, "1x150x8x128+kv1", Precision::kBf16, GetParam()), [](const Op& op) {
    transform(std::get<CachedAttention>(op).q, [](int, int, double q) { return 32 * q; });
  });
}

TEST_P(GroupedAttention, OfADecodingStepWhoseQueryTurnsPastTheRangeOfFp16) {
  check_variants(parse_shape(CachedAttention{}, "1x9x2x8+kv1+rotary", Precision::kFp16, GetParam()), [](const Op& op) {
    const auto& step = std::get<CachedAttention>(op);
    transform(step.q, [](int, int, double) { return 50000; });
    transform(step.cos_sin, [](int, int, double) { return std::sqrt(0.5); });
  });
}

using CudaGroupedAttention = CudaTest;

// The launches are captured, and never run.
TEST_F(CudaGroupedAttention, IsSplitOnlyForManyKeysInTheWindowAndIdleMultiprocessors) {
  DeviceInfo wide = device->info();
  wide.multiprocessors = 132;
  const auto launches_for = [&](const char* shape) {
    const Op op = parse_shape(CachedAttention{}, shape, Precision::kFp16, DeviceKind::kCuda);
    const std::unique_ptr<Stream> stream = device->make_stream();
    int launches = 0;
    stream->capture([&] {
      kernels_for(op, DeviceKind::kCuda).front().launch(op, {.device = wide, .stream = stream->handle()});
      launches = stream->captured_activities();
    });
    return launches;
  };
  EXPECT_EQ(launches_for("1x256x32x64+kv8+rotary"), 1);
  EXPECT_EQ(launches_for("1x1024x32x64+kv8+rotary"), 2);
  EXPECT_EQ(launches_for("1x4096x32x64+kv8+rotary+window256"), 1);
  EXPECT_EQ(launches_for("8x4096x32x64+kv8+rotary"), 2);
  EXPECT_EQ(launches_for("32x4096x32x64+kv8+rotary"), 1);
}

}  // namespace
}  // namespace floorline::test
