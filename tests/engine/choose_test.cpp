#include "engine/passes/choose.h"

#include <gmock/gmock.h>

#include <cmath>

#include "kernels/workbench/shape_text.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using testing::HasSubstr;
using Family = KernelChoice::Family;

Kernel row(std::string_view name, Origin origin = Origin::kHandWritten, Support support = supported()) {
  return {.name = name, .origin = origin, .supports = [=](const Op&, const DeviceInfo&) { return support; }};
}

Kernel with_two_candidates(Kernel kernel) {
  Kernel second = kernel;
  second.candidate = 1;
  kernel.candidates = [both = std::vector{kernel, second}](const Op&, const DeviceInfo&) { return both; };
  return kernel;
}

Kernel experimental(Kernel kernel) {
  kernel.is_experimental = true;
  return kernel;
}

KernelChoice naming(KernelChoice::Named variant, const char* op = "linear") { return {.named = {{op, variant}}}; }

// Made-up tables, faults and times.
class Choice : public testing::Test {
 protected:
  std::string choose(const KernelChoice& choice) { return chooser(choice).kernel_for(op_of(Linear{})).label(); }
  bool takes_composite(const KernelChoice& choice) {
    return chooser(choice).saving_us(op_of(NormLinear{})).has_value();
  }

  std::string_view faulty;
  KernelTimes times;
  DeviceInfo device{.kind = DeviceKind::kCuda};

 private:
  static Op op_of(const Op& kind) { return parse_shape(kind, "4x8x8", Precision::kFp16, DeviceKind::kCuda); }

  static std::vector<Kernel> table_for(const Op& op) {
    if (std::holds_alternative<NormLinear>(op)) return {row("together"), row("in_turn")};
    if (std::holds_alternative<LayerNorm>(op)) return {row("norm")};
    return {row("picky", Origin::kHandWritten, needs("fp8")),
            with_two_candidates(row("vendor", Origin::kLibrary)),
            row("ours"),
            experimental(row("new")),
            row("theirs", Origin::kPlugin),
            row("plain")};
  }

  Chooser chooser(const KernelChoice& choice) {
    return {.choice = choice,
            .device = device,
            .table_for = table_for,
            .find_fault =
                [this](const Op&, const Kernel& kernel) {
                  return kernel.name == faulty ? std::optional<std::string>("it is wrong") : std::nullopt;
                },
            .times_of = [this](const Op&, std::span<const Kernel>) { return times; }};
  }
};

TEST_F(Choice, UntimedTakesTheFirstSupportedRowOfTheFamilyWithoutAFault) {
  EXPECT_EQ(choose({}), "vendor");
  EXPECT_EQ(choose({.family = Family::kOwn}), "ours");
  faulty = "vendor";
  EXPECT_EQ(choose({}), "ours");
  faulty = "ours";
  EXPECT_EQ(choose({.family = Family::kOwn}), "plain");
}

TEST_F(Choice, ReplacesTheDefaultOnlyWithWhatWasTimedClearlyFaster) {
  times = {{"vendor", 100}, {"vendor:1", 99}, {"ours", 98}, {"theirs", 1}};
  EXPECT_EQ(choose({}), "vendor");
  times["vendor:1"] = 95;
  EXPECT_EQ(choose({}), "vendor:1");
  times["ours"] = 90;
  EXPECT_EQ(choose({}), "ours");
  EXPECT_EQ(choose({.family = Family::kLibrary}), "vendor");
  EXPECT_EQ(choose(naming({"vendor"})), "vendor:1");
  faulty = "ours";
  EXPECT_EQ(choose({}), "vendor:1");
}

TEST_F(Choice, PassesOverADefaultThatDidNotRun) {
  times = {{"vendor", INFINITY}, {"vendor:1", INFINITY}, {"ours", 500}};
  EXPECT_EQ(choose({}), "ours");
}

TEST_F(Choice, NeverReplacesANamedVariantUnlessAllowed) {
  EXPECT_EQ(choose(naming({"plain"})), "plain");
  EXPECT_EQ(choose(naming({"theirs"})), "theirs");
  EXPECT_EQ(choose(naming({"vendor", 1})), "vendor:1");
  EXPECT_EQ(choose(naming({.variant = "picky", .may_fall_back = true})), "vendor");
  EXPECT_THAT(error_of([&] { choose(naming({"picky"})); }), HasSubstr("it needs fp8"));
  EXPECT_THAT(error_of([&] { choose(naming({"vendor", 2})); }), HasSubstr("no candidate 2"));
  faulty = "ours";
  EXPECT_THAT(error_of([&] { choose(naming({.variant = "ours", .may_fall_back = true})); }), HasSubstr("it is wrong"));
}

TEST_F(Choice, LeavesOutAnExperimentalVariantHoweverFastUnlessAskedForIt) {
  times = {{"vendor", 100}, {"ours", 90}, {"new", 1}};
  EXPECT_EQ(choose({}), "ours");
  EXPECT_EQ(choose({.family = Family::kOwn}), "ours");
  EXPECT_EQ(choose(KernelChoice::parse("experimental", DeviceKind::kCpu)), "new");
  times["new"] = 200;
  EXPECT_EQ(choose({.takes_experimental = true}), "ours");
  EXPECT_EQ(choose(naming({"new"})), "new");
  faulty = "ours";
  EXPECT_EQ(choose({.family = Family::kOwn}), "plain");
}

TEST_F(Choice, TakesUntimedCompositesOnlyOnRequest) {
  EXPECT_FALSE(takes_composite({}));
  EXPECT_TRUE(takes_composite({.family = Family::kOwn}));
  EXPECT_TRUE(takes_composite(naming({"together"}, "norm_linear")));
  faulty = "together";
  EXPECT_FALSE(takes_composite({.family = Family::kOwn}));
}

TEST_F(Choice, TakesACompositeWhereThatBeatsTheBestOfEachPart) {
  times = {{"together", 10}, {"norm", 3}, {"vendor", 9}, {"ours", 8}};
  EXPECT_TRUE(takes_composite({}));
  EXPECT_FALSE(takes_composite({.family = Family::kLibrary}));
  EXPECT_FALSE(takes_composite(naming({"vendor"}))) << "the named variant would not run";
  times["ours"] = 6;
  EXPECT_FALSE(takes_composite({}));
}

TEST_F(Choice, TakesACompositeOnTheCpuUnlessAPartIsNamed) {
  device.kind = DeviceKind::kCpu;
  EXPECT_TRUE(takes_composite({}));
  EXPECT_FALSE(takes_composite(naming({"vendor"})));
}

TEST(KernelChoices, AreReadAsUsersTypeThem) {
  const KernelChoice choice = KernelChoice::parse(" OWN, Linear = packed:1+auto ,", DeviceKind::kCpu);
  EXPECT_EQ(choice.family, Family::kOwn);
  const KernelChoice::Named& named = choice.named.at("linear");
  EXPECT_EQ(std::tie(named.variant, named.candidate, named.may_fall_back), std::tuple("packed", 1, true));

  for (const char* text : {"linear=packed:", "linear=packed:-1", "linear=packed:1x", "linear=packed:99999999999"})
    EXPECT_THAT(error_of([&] { KernelChoice::parse(text, DeviceKind::kCpu); }), HasSubstr("number of a candidate"));
}

}  // namespace
}  // namespace floorline::test
