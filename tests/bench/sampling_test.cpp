#include "bench/measure/sampling.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <thread>

#include "base/format.h"
#include "base/printable.h"
#include "bench/result/statistics.h"
#include "tests/support/fake_clock.h"

namespace floorline {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

bool never() { return false; }

TEST(Statistics, QuartilesInterpolateAsNumPysDo) {
  const Summary summary = summarize({10, 1, 4, 2, 100, 7});  // numpy.percentile gives 2.5, 5.5 and 9.25.
  EXPECT_DOUBLE_EQ(summary.q1, 2.5);
  EXPECT_DOUBLE_EQ(summary.median, 5.5);
  EXPECT_DOUBLE_EQ(summary.q3, 9.25);
  EXPECT_DOUBLE_EQ(summary.mean, 124.0 / 6);
}

RC_GTEST_PROP(Statistics, AreInOrder, ()) {
  const auto counts = *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 1000)));
  const Summary summary = summarize({counts.begin(), counts.end()});
  RC_ASSERT(std::ranges::is_sorted(std::array{summary.min, summary.q1, summary.median, summary.q3, summary.max}));
  RC_ASSERT(summary.noise >= 0);
}

TEST(Sampling, TakesExactlyTheRunsAskedForAfterTheWarmUp) {
  double calls = 0;
  const Schedule schedule{.warmup = 2, .runs = 3};
  EXPECT_EQ(warm_up(schedule, [&] { return ++calls; }), 2);
  EXPECT_THAT(take_samples(schedule, [&] { return ++calls; }, never).kept, ElementsAre(0, 1, 2));
  EXPECT_EQ(calls, 5);
}

TEST(Sampling, TakesTheLeastRunsEvenPastItsBudget) {
  const test::FakeClock clock;
  const auto slow = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(21));
    return 1.0;
  };
  EXPECT_EQ(take_samples({.budget_seconds = 0, .least_runs = 3}, slow, never).kept.size(), 3);
}

// Each run takes a block to itself. An "x" is a throttled one.
Samples samples_of(std::string_view runs) {
  const test::FakeClock clock;
  const auto slow = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(21));
    return 1.0;
  };
  return take_samples({.runs = std::ssize(runs)}, slow, [&, next = 0]() mutable { return runs[next++] == 'x'; });
}

TEST(Sampling, DropsThrottledRunsUpToHalf) {
  EXPECT_THAT(samples_of(".x."), FieldsAre(ElementsAre(0, 2), 1, false));
  EXPECT_THAT(samples_of("x..x"), FieldsAre(ElementsAre(1, 2), 2, false));
}

TEST(Sampling, KeepsEveryRunIfMostAreThrottled) {
  EXPECT_THAT(samples_of("xx.x"), FieldsAre(ElementsAre(0, 1, 2, 3), 3, true));
  EXPECT_THAT(samples_of("x"), FieldsAre(ElementsAre(0), 1, true));
}

// Each attempt takes 4 runs.
std::vector<size_t> kept_of(const std::vector<double>& times, bool is_busy, std::optional<int> runs = {}) {
  const test::FakeClock clock;
  const auto planted = [&, next = size_t{0}]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(21));
    return times.at(next++);
  };
  const Schedule schedule{.runs = runs, .budget_seconds = 0, .least_runs = 4, .is_evidence = true};
  return take_steady_samples(schedule, planted, never, [&] { return is_busy; }).kept;
}

TEST(Sampling, TakesScatteredRunsAgainUpToTwiceUnlessThatIsNoUse) {
  EXPECT_THAT(kept_of({5, 5, 5, 5}, false), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(kept_of({5, 5, 9, 9, 5, 5, 5, 5}, false), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(kept_of({5, 5, 9, 9, 5, 5, 9, 9, 5, 5, 9, 9}, false), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(kept_of({5, 5, 9, 9}, true), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(kept_of({5, 5, 9, 9}, false, 4), ElementsAre(0, 1, 2, 3));
}

TEST(Format, RoundsIntoTheNextUnit) {
  EXPECT_EQ(format_duration(999.7), "1.00 ms");
  EXPECT_EQ(format_duration(11'432), "11.4 ms");
  EXPECT_EQ(format_scaled(267'832'558, "B"), "268 MB");
  EXPECT_EQ(format_us(11'431.96), "11,432.0");
}

TEST(Format, KeepsTextFromSteeringTheTerminal) { EXPECT_EQ(printable("a\033[2J\né"), "a\\x1b[2J\\x0aé"); }

}  // namespace
}  // namespace floorline
