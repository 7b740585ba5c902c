// Element types, tensors and random weights.
#include <hwy/targets.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "tests/support/errors.h"
#include "weights/random_weights.h"
#include "weights/tensor.h"

namespace floorline {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct HalfFormat {
  DType dtype;
  int fraction_bits;
  int bias;

  uint16_t infinity() const { return 0x7FFF >> fraction_bits << fraction_bits; }

  // By IEEE 754's definition, in float64. Infinity's bits give the next power of two, which is where rounding goes.
  double magnitude(uint16_t bits) const {
    const int exponent = (bits & 0x7FFF) >> fraction_bits, fraction = bits & ((1 << fraction_bits) - 1);
    const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  }

  float widen(uint16_t bits) const {
    float value = 0;
    convert_to_float(dtype, &bits, &value, 1);
    return value;
  }

  uint16_t narrow(float value) const {
    uint16_t bits = 0;
    convert_from_float(dtype, &value, &bits, 1);
    return bits;
  }
};

constexpr HalfFormat kF16{DType::kF16, 10, 15}, kBF16{DType::kBF16, 7, 127};

// With the best instructions that this processor has, and with none.
class Halves : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(DType, Halves, testing::Values(0, HWY_STATIC_TARGET));

TEST_P(Halves, EveryHalfWidensExactly) {
  for (const HalfFormat& format : {kF16, kBF16}) {
    for (int bits = 0; bits <= 0xFFFF; ++bits) {
      const float found = format.widen(bits);
      const int unsigned_bits = bits & 0x7FFF;
      if (unsigned_bits > format.infinity()) {
        ASSERT_TRUE(std::isnan(found)) << bits;
        continue;
      }
      ASSERT_EQ(std::abs(found), unsigned_bits == format.infinity() ? kInfinity : format.magnitude(bits)) << bits;
      ASSERT_EQ(std::signbit(found), bits >= 0x8000) << bits;
    }
  }
}

TEST_P(Halves, NarrowingRoundsToNearestEvenAtEveryBoundary) {
  for (const HalfFormat& format : {kF16, kBF16}) {
    for (int bits = 0; bits < format.infinity(); ++bits) {
      const auto exact = static_cast<float>(format.magnitude(bits));
      const auto midway = static_cast<float>((format.magnitude(bits) + format.magnitude(bits + 1)) / 2);
      const std::pair<float, int> cases[] = {{exact, bits},
                                             {std::nextafter(midway, 0.0F), bits},
                                             {midway, bits + bits % 2},
                                             {std::nextafter(midway, kInfinity), bits + 1}};
      for (const auto& [value, expected] : cases) {
        ASSERT_EQ(format.narrow(value), expected) << value;
        ASSERT_EQ(format.narrow(-value), expected | 0x8000) << -value;
      }
    }
  }
}

TEST_P(Halves, NarrowingKeepsInfinityAndNan) {
  for (const HalfFormat& format : {kF16, kBF16}) {
    EXPECT_EQ(format.narrow(kInfinity), format.infinity());
    EXPECT_EQ(format.narrow(std::numeric_limits<float>::max()), format.infinity());
    for (const uint32_t nan : {0x7F800001U, 0x7FC00000U, 0xFFFFFFFFU})
      EXPECT_GT(format.narrow(std::bit_cast<float>(nan)) & 0x7FFF, format.infinity());
  }
}

TEST_P(Halves, NarrowingToF16MatchesTheCompiler) {
  for (uint64_t bits = 0; bits <= 0xFFFFFFFF; bits += 4099) {
    const auto value = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnan(value)) continue;
    ASSERT_EQ(kF16.narrow(value), std::bit_cast<uint16_t>(static_cast<_Float16>(value))) << value;
  }
}

TEST_P(Halves, WholeUnalignedVectorsGiveWhatSingleElementsDo) {
  std::vector<float> values{kInfinity, -kInfinity};
  for (uint64_t bits = 0; bits <= 0xFFFFFFFF; bits += 0x7000) values.push_back(std::bit_cast<float>(uint32_t(bits)));
  for (const HalfFormat& format : {kF16, kBF16}) {
    std::vector<std::byte> stored(1 + 2 * values.size());
    std::vector<float> widened(values.size());
    convert_from_float(format.dtype, values.data(), &stored[1], values.size());
    convert_to_float(format.dtype, &stored[1], widened.data(), values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      uint16_t bits = 0;
      std::memcpy(&bits, &stored[1 + 2 * i], sizeof bits);
      ASSERT_EQ(bits, format.narrow(values[i])) << values[i];
      ASSERT_EQ(std::bit_cast<uint32_t>(widened[i]), std::bit_cast<uint32_t>(format.widen(bits))) << bits;
    }
  }
}

TEST(Tensor, DescribesItsShape) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({768, 3072}), 2359296);
  EXPECT_EQ(to_string({768, 3072}), "[768, 3072]");
  EXPECT_EQ(to_string(Shape{}), "[]");
  EXPECT_EQ(Tensor().size(), 0);
}

TEST(Tensor, RefusesMisuse) {
  const std::vector<float> values{1, 2, 3};
  EXPECT_THROW(Tensor({2, 2}, values), std::logic_error);
  EXPECT_THROW(Tensor({3}, values).integer(0), std::logic_error);
}

std::vector<float> random_values(uint64_t seed, const Parameter& parameter, int64_t first, size_t count) {
  std::vector<float> values(count);
  random_weights(seed)->read(parameter, first, values);
  return values;
}

TEST(RandomWeights, SpreadAboutTheTypicalValue) {
  const std::vector<float> values = random_values(0, {{"norm.weight"}, {200'000}, 1}, 0, 200'000);
  double sum = 0, squares = 0, neighbour_products = 0, previous = 0;
  for (const double value : values) {
    sum += value - 1;
    squares += (value - 1) * (value - 1);
    neighbour_products += (value - 1) * std::exchange(previous, value - 1);
  }
  EXPECT_NEAR(sum / values.size(), 0, 2e-4);
  EXPECT_NEAR(std::sqrt(squares / values.size()), 0.02, 2e-4);
  EXPECT_NEAR(neighbour_products / squares, 0, 0.01);
}

TEST(RandomWeights, DependOnTheSeedAndTheFirstName) {
  const std::vector<float> values = random_values(1, {{"ab"}, {8}}, 0, 8);
  EXPECT_EQ(values, random_values(1, {{"ab", "other"}, {2, 4}}, 0, 8));
  EXPECT_NE(values, random_values(2, {{"ab"}, {8}}, 0, 8));
  EXPECT_NE(values, random_values(1, {{"ba"}, {8}}, 0, 8));
}

TEST(RandomWeights, AnyPieceEqualsThatPartOfTheWhole) {
  EXPECT_TRUE(rc::check([](uint64_t seed, const std::string& name, uint8_t first, uint8_t count) {
    const Parameter parameter{{name}, {512}};
    const std::vector<float> whole = random_values(seed, parameter, 0, first + count);
    return random_values(seed, parameter, first, count) == std::vector(whole.begin() + first, whole.end());
  }));
}

}  // namespace
}  // namespace floorline
