#include "bench/compare/ladder.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "bench/compare/ladder_sides.h"
#include "bench/result/crossover.h"

namespace floorline {
namespace {

Series steady(double us) { return Series::constant(us, 20); }

Rungs rungs_on_a_gpu() {
  return {.eager = steady(3000),
          .captured = steady(700),
          .unfused_stream = steady(900),
          .unfused = steady(500),
          .fused = steady(300),
          .chosen = steady(340),
          .floor_us = 30};
}

std::vector<double> values_of(const ByPart<Estimate>& ladder) {
  std::vector<double> values;
  for (const std::optional<Estimate>& part : ladder)
    if (part) values.push_back(part->value);
  return values;
}

TEST(Ladder, OnAGpuEachPartIsOneStepAndANegativeOneStaysSo) {
  EXPECT_EQ(values_of(climb_down(rungs_on_a_gpu())), (std::vector<double>{1900, 400, 200, 200, -40, 310, 30}));
}

TEST(Ladder, OnAGpuTimeOnTheHostIsOnlyTheFrameworks) {
  Rungs rungs = rungs_on_a_gpu();
  rungs.eager = steady(8000);
  EXPECT_EQ(values_of(climb_down(rungs)), (std::vector<double>{6900, 400, 200, 200, -40, 310, 30}));
}

TEST(Ladder, OnAGpuASlowKernelOfOursLeavesTheFrameworkAlone) {
  Rungs rungs = rungs_on_a_gpu();
  for (Series* rung : {&*rungs.unfused_stream, &rungs.unfused, &rungs.fused, &rungs.chosen})
    *rung = steady(rung->value + 1000);
  EXPECT_EQ(values_of(climb_down(rungs)), (std::vector<double>{1900, 400, -800, 200, -40, 1310, 30}));
}

TEST(Ladder, PaddingIsAPartBetweenFloorlinesKernelsAndTheFloor) {
  Rungs rungs = rungs_on_a_gpu();
  rungs.unpadded = steady(100);
  EXPECT_EQ(values_of(climb_down(rungs)), (std::vector<double>{1900, 400, 200, 200, -40, 240, 70, 30}));
  EXPECT_EQ(rungs.floorline().value, 340);
  rungs.skips_padding = true;
  EXPECT_EQ(rungs.floorline().value, 100);
}

TEST(Padding, MovesBehindEachRowsRealTokensInEveryTensorOfTokens) {
  const auto rows = [](const std::vector<int64_t>& values) { return Tensor({2, 3}, values); };
  Batch batch{{"input_ids", rows({0, 1, 2, 3, 0, 4})},
              {"attention_mask", rows({0, 1, 1, 1, 0, 1})},
              {"labels", Tensor({2}, std::vector<int64_t>{7, 8})}};
  EXPECT_TRUE(has_padding(batch));
  batch = with_padding_last(batch).value();
  EXPECT_EQ(batch.at("input_ids").to_floats(), (std::vector<float>{1, 2, 0, 3, 4, 0}));
  EXPECT_EQ(batch.at("attention_mask").to_floats(), (std::vector<float>{1, 1, 0, 1, 1, 0}));
  EXPECT_EQ(batch.at("labels").to_floats(), (std::vector<float>{7, 8}));
  EXPECT_FALSE(with_padding_last(batch));
  EXPECT_FALSE(has_padding({{"attention_mask", rows({1, 1, 1, 1, 1, 1})}}));
}

TEST(Ladder, OnACpuTheProfiledShareIsAppliedToTheUnprofiledTime) {
  const ByPart<Estimate> ladder = climb_down({.eager = steady(1000),
                                              .outside_shares = {0.125, 0.5, 0.25},
                                              .unfused = steady(600),
                                              .fused = steady(500),
                                              .chosen = steady(500),
                                              .floor_us = 550});
  EXPECT_FALSE(ladder[kLaunch]);
  EXPECT_EQ(values_of(ladder), (std::vector<double>{250, 150, 100, 0, -50, 550}));
  EXPECT_EQ(std::pair(ladder[kFramework]->low, ladder[kFramework]->high), std::pair(125.0, 500.0));
  EXPECT_EQ(std::pair(ladder[kKernelDifference]->low, ladder[kKernelDifference]->high), std::pair(-100.0, 275.0));
}

RC_GTEST_PROP(Ladder, ThePartsAddUpAndEachIntervalHoldsItsValue, (bool on_gpu, bool has_padding)) {
  const size_t rounds = *rc::gen::inRange(1, 40);
  const auto any_times = [&] {
    std::vector<std::vector<double>> samples(rounds);
    for (std::vector<double>& round : samples)
      round = {1.0 * *rc::gen::inRange(1, 9999), 1.0 * *rc::gen::inRange(1, 9999)};
    return Series::of_times(samples);
  };
  Rungs rungs{.eager = any_times(),
              .outside_shares = {0.1, 0.7},
              .unfused = any_times(),
              .fused = any_times(),
              .chosen = any_times(),
              .floor_us = 70};
  if (on_gpu) std::tie(rungs.captured, rungs.unfused_stream) = std::pair(any_times(), any_times());
  if (has_padding) rungs.unpadded = any_times();
  double sum = 0;
  for (const std::optional<Estimate>& part : climb_down(rungs)) {
    if (!part) continue;
    RC_ASSERT(part->holds(part->value));
    sum += part->value;
  }
  RC_ASSERT(std::abs(sum - rungs.eager.value) <= 1e-6);
}

TEST(Ladder, LayersAreJoinedByNameAndScaledToTheUnprofiledTimes) {
  const auto ours = [](double a_us, double rest_us) {
    return Pass{.total = Layer{{}, {.step_count = 4, .time_us = a_us + rest_us, .floor_us = 10}},
                .layers = {{{.name = "a"}, {.step_count = 1, .time_us = a_us, .floor_us = 10}}}};
  };
  const auto eager = read_as<BaselineProfile>(Json::parse(R"({"modules": [
    {"name": "", "outside_us": 1, "compute_us": 0, "op_calls": 1, "kernels": 0},
    {"name": "ab", "outside_us": 1, "compute_us": 3, "op_calls": 2, "kernels": 1},
    {"name": "a", "outside_us": 1, "compute_us": 0, "op_calls": 4, "kernels": 2},
    {"name": "a.dropout", "outside_us": 1, "compute_us": 1, "op_calls": 8, "kernels": 4}]})"));
  const Rungs rungs = rungs_on_a_gpu();
  const std::vector<LadderLayer> layers =
      ladder_by_layer(rungs, climb_down(rungs), {eager, ours(1, 3), ours(1, 1), ours(3, 1), ours(3, 1)});
  ASSERT_EQ(layers.size(), 2);
  EXPECT_EQ(layers[0].pytorch_us, 3000);
  const LadderLayer& a = layers[1];
  EXPECT_EQ(a.name, "a");
  EXPECT_EQ(std::pair(a.pytorch_us, a.floorline_us), std::pair(1325.0, 255.0));
  EXPECT_EQ(std::pair(a.op_calls, a.kernels), std::pair(12L, 6L));
  EXPECT_EQ(a.parts_us, (PartTimes{{1050, 100, 50, -25, -105, std::nullopt, 245, 10}}));
}

// From the binomial distribution: with 20 rounds, 3 or fewer heads have 0.13%, and 4 or fewer 0.59%.
TEST(Series, TheIntervalIsTheSignTests) {
  for (const auto& [rounds, trimmed] : {std::pair(1, 0), {8, 0}, {11, 0}, {12, 1}, {20, 3}, {100, 36}, {1000, 458}}) {
    Series series{.value = (rounds - 1) / 2.0};
    for (int round = rounds - 1; round >= 0; --round) series.rounds.push_back(round);
    EXPECT_EQ(series.estimate().low, trimmed) << rounds;
    EXPECT_EQ(series.estimate().high, rounds - 1 - trimmed) << rounds;
  }
  EXPECT_EQ(confidence_of(3), 0.75);
  EXPECT_LT(confidence_of(kLeastRoundsForConfidence - 1), kConfidence);
  EXPECT_EQ(confidence_of(kLeastRoundsForConfidence), kConfidence);
}

TEST(Series, OnADriftingMachineARatioHoldsTheTruthAndStillTellsATenthApart) {
  std::mt19937 generator(1);
  std::lognormal_distribution<double> drift(0, 0.05), jitter(0, 0.03);
  int held = 0, told_apart = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::vector<std::vector<double>> ours, theirs;
    for (int round = 0; round < 20; ++round) {
      const double speed = drift(generator);
      ours.push_back({speed * jitter(generator)});
      theirs.push_back({1.1 * speed * jitter(generator)});
    }
    const Estimate ratio = (Series::of_times(theirs) / Series::of_times(ours)).estimate();
    held += ratio.holds(1.1);
    told_apart += !ratio.holds(1);
  }
  EXPECT_GE(held, 990);
  EXPECT_GE(told_apart, 950);
}

RC_GTEST_PROP(Shard, CountedFromZeroOrOneEachPointIsInExactlyOne, (bool from_one)) {
  const int count = *rc::gen::inRange(1, 50), point = *rc::gen::inRange(0, 500);
  int owners = 0;
  for (int number = from_one; number < count + from_one; ++number) owners += Shard{number, count}.has(point);
  RC_ASSERT(owners == 1);
}

std::optional<std::tuple<int, int, double>> crossover_for(const std::vector<std::tuple<int, int, double>>& sizes) {
  std::vector<Measurement> points;
  for (const auto& [batch, seq, share] : sizes)
    points.emplace_back(Measurement{{"m", "fp16", batch, seq}}).comparison.emplace().ladder =
        Ladder{.parts = {{.name = "framework", .share = share - 0.03125},
                         {.name = "launch", .share = 0.03125},
                         {.name = "floor", .share = 0.5}}};
  const std::optional<OverheadAtSize> from = find_crossovers(points).at(0).from;
  return from ? std::optional(std::tuple<int, int, double>(from->batch, from->seq, from->share)) : std::nullopt;
}

TEST(Crossover, IsTheSizeFromWhichOverheadStaysSmall) {
  EXPECT_EQ(crossover_for({{8, 64, 0.0625}, {1, 16, 0.75}, {1, 64, 0.0625}, {8, 16, 0.125}, {64, 64, 0.04}}),
            std::tuple(8, 64, 0.0625));
  EXPECT_EQ(crossover_for({{1, 64, 0.0625}, {4, 16, 0.25}}), std::nullopt);
}

}  // namespace
}  // namespace floorline
