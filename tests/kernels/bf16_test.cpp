// What the tables of variants leave out, since their seeded factors are bf16 already: the rounding itself.

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "base/environment_variables.h"
#include "kernels/cpu/amx.h"
#include "kernels/cpu/bf16_unit.h"
#include "kernels/workbench/harness.h"
#include "kernels/workbench/shape_text.h"
#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"
#include "tests/support/amx_emulator.h"
#include "tests/support/errors.h"
#include "tests/support/processors.h"

namespace floorline::test {
namespace {

MATCHER_P(IsExactly, expected, "") { return arg == expected || (std::isnan(arg) && std::isnan(expected)); }

struct Rounding {
  float value;
  float nearest;  // As torch.tensor(value).bfloat16() has it.
};

constexpr Rounding kRoundings[] = {
    {0x1.01p0F, 1},
    {0x1.03p0F, 0x1.04p0F},
    {0x1.010002p0F, 0x1.02p0F},
    {-0x1.00fffep0F, -1},
    {-0x1.03p9F, -0x1.04p9F},
    {0x1.ffp0F, 2},
    {0x1.fep127F, 0x1.fep127F},
    {FLT_MAX, INFINITY},
    {-INFINITY, -INFINITY},
    {0x1.03p-126F, 0x1.04p-126F},
    {NAN, NAN},
};

// Its weights are 1 and its x is 0, but for one column, so each result is that column's value as it was multiplied.
class SumOfOneValue {
 public:
  SumOfOneValue(int rows, std::string_view variant)
      : seeded_(LinearShape{.rows = rows, .depth = 67, .width = 20, .bias = false}.in(DType::kF32, DType::kBF16),
                Layout::kPanels) {
    const std::vector<Kernel> table = kernels_for(seeded_.op(), DeviceKind::kCpu);
    kernel_ = *std::ranges::find(table, variant, &Kernel::name);
    transform(std::get<Linear>(seeded_.op()).weight, [](int, int, double) { return 1; });
  }

  float of(float value, int place, const Device& cpu) const {
    transform(std::get<Linear>(seeded_.op()).x, [&](int, int column, double) { return column == place ? value : 0; });
    Harness harness(seeded_, kernel_, cpu);
    harness.run();
    return harness.read(outputs(harness.op()).front()).back();
  }

 private:
  SeededOp seeded_;
  Kernel kernel_;
};

TEST(Bf16, AUnitRoundsToNearestEvenAndWithoutOneNothingIsRounded) {
  for (const auto& [rows, variant] : {std::pair{1, "streams"}, {2, "packed"}}) {
    SCOPED_TRACE(variant);
    const SumOfOneValue sum(rows, variant);
    int turn = 0;
    const auto expect = [&](float Rounding::* expected) -> WithCpu {
      return [&, expected](const auto& cpu) {
        for (const Rounding& rounding : kRoundings) {
          const int place = 66 - 7 * turn++ % 67;
          EXPECT_THAT(sum.of(rounding.value, place, *cpu), IsExactly(rounding.*expected)) << "in column " << place;
        }
      };
    };
    for_each_bf16_unit(expect(&Rounding::nearest));
    for_each_instruction_set(expect(&Rounding::value));
  }
}

TEST(Bf16, FactorsThatMustBeRoundedStayWithinTheBounds) {
  const auto use_every_bit = [](const Op& op) {
    for (const Operand& input : inputs(op))
      if (input.dtype == DType::kF32) transform(input, [](int, int, double value) { return value * 0.9371; });
  };
  for (const auto& [kind, shape] :
       std::initializer_list<std::pair<Op, const char*>>{{Linear{}, "35x77x40+gelu"},
                                                         {LinearInputGradient{}, "35x40x77"},
                                                         {LinearWeightGradient{}, "35x40x19"},
                                                         {Attention{}, "2x35x2x26+masked"},
                                                         {Conv{}, "2x6x7x9x20x3+padded"}}) {
    const Op op = parse_shape(kind, shape, Precision::kBf16, DeviceKind::kCpu);
    ReferenceCheck reference_check(op, use_every_bit);
    for_each_bf16_unit([&](const auto& cpu) {
      const Verdict verdict =
          reference_check.run(candidates_in(kernels_for(op, DeviceKind::kCpu), op, cpu->info())[0], *cpu);
      EXPECT_EQ(verdict.fault, std::nullopt) << describe(op);
      EXPECT_GT(verdict.error, 1e-4) << "it ran in fp32: " << describe(op);
    });
  }
}

TEST(Bf16, VariantsTakeEveryOperandThatTheyCallNarrowable) {
  for (const auto& [kind, shape] :
       std::initializer_list<std::pair<Op, const char*>>{{Linear{}, "150x1602x210+gelu+residual"},
                                                         {Linear{}, "3x77x5"},
                                                         {Linear{}, "2x26x17+no_bias"},
                                                         {Attention{}, "2x35x3x7+masked"},
                                                         {Attention{}, "1x70x2x40+causal"},
                                                         {Attention{}, "2x9x1x64+cross"}}) {
    const Op wide = parse_shape(kind, shape, Precision::kBf16, DeviceKind::kCpu);
    const Kernel kernel = candidates_in(kernels_for(wide, DeviceKind::kCpu), wide, {}).front();
    Op narrow = wide;
    EXPECT_THAT(kernel.narrowable(narrow, {}), testing::IsEmpty());
    for (Operand* operand : kernel.narrowable(narrow, {.bf16_unit = Bf16Unit::kAvx512})) operand->dtype = DType::kBF16;
    ASSERT_EQ(outputs(narrow).front()->dtype, DType::kBF16);
    ReferenceCheck reference_check(narrow);
    for_each_bf16_unit(
        [&](const auto& cpu) { EXPECT_EQ(reference_check.run(kernel, *cpu).fault, std::nullopt) << describe(narrow); });
  }
}

#ifdef __x86_64__
TEST(Bf16, AmxLeavesTheTilesConfiguredAsAnotherLibraryHadThem) {
  if (std::ranges::count(testable_bf16_units(), Bf16Unit::kAmx) == 0) GTEST_SKIP() << "Linux withholds AMX";
  for (const cpu::TileConfiguration& theirs :
       {cpu::TileConfiguration{.palette = 1, .row_bytes = {8}, .rows = {3}}, {}}) {
    asm volatile("ldtilecfg %0" : : "m"(theirs));
    cpu::AmxUnit().multiply_in_place(1);
    cpu::TileConfiguration after;
    asm volatile("sttilecfg %0" : "=m"(after));
    EXPECT_EQ(std::memcmp(&after, &theirs, sizeof after), 0);
  }
}
#endif

class Bf16Variable : public testing::Test {
 protected:
  static Bf16Unit unit_with(const char* value) {
    setenv("FLOORLINE_BF16", value, 1);
    return open_cpu(1)->info().bf16_unit;
  }

  void TearDown() override { setenv("FLOORLINE_BF16", before_.c_str(), 1); }

 private:
  std::string before_ = first_set({"FLOORLINE_BF16"});
};

TEST_F(Bf16Variable, NamesAUnitThatTheMachineHasAndTheDefaultIsTheFastest) {
  EXPECT_EQ(unit_with(" OFF"), Bf16Unit::kOff);
  EXPECT_ERROR(unit_with("yes"), "FLOORLINE_BF16: expected one of off, avx512, amx, found \"yes\"");
  Bf16Unit fastest = Bf16Unit::kOff;
  for (const auto& named : cpu::kBf16UnitNames) {
    const std::string name(named.first);
    if (cpu::can_use(named.second)) {
      EXPECT_EQ(unit_with(name.c_str()), fastest = named.second);
    } else {
      EXPECT_ERROR(unit_with(name.c_str()), "this processor has no bf16 instructions of " + name);
    }
  }
  EXPECT_EQ(unit_with(""), fastest);
}

}  // namespace
}  // namespace floorline::test
