#include "bench/measure/run_times.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

namespace floorline {
namespace {

using testing::ElementsAre;

Span in_us(int begin, int end) { return {int64_t{1000} * begin, int64_t{1000} * end}; }
Activity kernel_of(int step, Span span) { return {.span = span, .kernel = KernelLaunch{}, .tag = step}; }

auto parts_of(const TimeSplit& split) {
  return std::array{split.kernels, split.gaps.value_or(-1), split.copies, split.host.value_or(-1), split.remainder()};
}

TEST(PassTimes, GiveAStepAllItsKernelsAndFills) {
  const PassTimes times = times_of({.wall = in_us(100, 150),
                                    .activities = {kernel_of(0, in_us(104, 110)),
                                                   {.span = in_us(111, 113), .is_fill = true, .tag = 1},
                                                   kernel_of(1, in_us(115, 135)),
                                                   kernel_of(1, in_us(135, 143))}},
                                   2);
  EXPECT_THAT(times.step_us, ElementsAre(6, 30));
  EXPECT_THAT(parts_of(times.split), ElementsAre(34, 3, 2, 4, 7));
}

TEST(PassTimes, CountAnOverlapOnce) {
  const PassTimes times =
      times_of({.wall = in_us(0, 30),
                .activities = {kernel_of(0, in_us(0, 20)), kernel_of(0, in_us(5, 10)), kernel_of(1, in_us(18, 30))}},
               2);
  EXPECT_THAT(times.step_us, ElementsAre(20, 10));
  EXPECT_THAT(times.activity_us, ElementsAre(20, 0, 10));
  EXPECT_THAT(parts_of(times.split), ElementsAre(30, 0, 0, 0, 0));
}

TEST(RunTimes, ChargeTheHostWithWhatACopyTakesBesidesItsOwnTime) {
  const RunRecord recorded{.on_gpu = true,
                           .copy_in = {in_us(0, 170), {{.span = in_us(166, 167)}}},
                           .copy_out = {in_us(200, 220), {{.span = in_us(205, 207)}, {.span = in_us(210, 213)}}}};
  EXPECT_THAT(parts_of(times_of(recorded, {}).split), ElementsAre(0, -1, 6, 184, 0));

  const RunRecord with_events{.on_gpu = true, .copy_in = {in_us(0, 7)}, .copy_out = {in_us(20, 29)}};
  EXPECT_THAT(parts_of(times_of(with_events, {}).split), ElementsAre(0, -1, 16, -1, 0));
}

TEST(PassTimes, FromEventsClaimNoGapsAndNoHostTime) {
  const PassTimes times =
      times_of({.wall = in_us(0, 30), .step_host_spans = {in_us(0, 1), in_us(1, 2)}, .event_us = {8, 12}}, 2);
  EXPECT_THAT(times.step_us, ElementsAre(8, 12));
  EXPECT_THAT(parts_of(times.split), ElementsAre(20, -1, 0, -1, 10));
}

TEST(PassTimes, OnTheCpuAreTheStepsOwnSpans) {
  const PassTimes times = times_of({.wall = in_us(0, 30), .step_host_spans = {in_us(1, 9), in_us(11, 27)}}, 2);
  EXPECT_THAT(times.step_us, ElementsAre(8, 16));
  EXPECT_THAT(parts_of(times.split), ElementsAre(24, 2, 0, 1, 3));
}

RC_GTEST_PROP(PassTimes, AgreeWithACountOfBusyMicroseconds, ()) {
  constexpr int kWallUs = 2000;
  PassRecord record{.wall = in_us(0, kWallUs)};
  std::vector<int> is_busy(kWallUs);
  const int count = *rc::gen::inRange(1, 30);
  int begin = 0, last_end = 0;
  for (int i = 0; i < count; ++i) {
    begin += *rc::gen::inRange(0, 40);
    const int end = begin + *rc::gen::inRange(0, 60);
    record.activities.push_back(kernel_of(i / 10, in_us(begin, end)));
    std::fill(is_busy.begin() + begin, is_busy.begin() + end, 1);
    last_end = std::max(last_end, end);
  }
  const PassTimes times = times_of(record, 3);
  RC_ASSERT(times.split.kernels == std::reduce(is_busy.begin(), is_busy.end()));
  RC_ASSERT(times.split.kernels == std::reduce(times.step_us.begin(), times.step_us.end()));
  RC_ASSERT(times.split.kernels == std::reduce(times.activity_us.begin(), times.activity_us.end()));
  RC_ASSERT(times.split.remainder() == kWallUs - last_end);
}

TEST(ProbedRuns, AreAveragedWithoutTheInterruptedOnes) {
  std::vector<RunTimes> runs;
  for (const double us : {900, 12, 8, 14, 9, 500})
    runs.push_back({.passes_us = us, .split = {.total = us}, .phases = {{.step_us = {2, us - 2}}}});
  const ProbedRuns probed = average_middle_third(runs);
  EXPECT_EQ(probed.typical_runs, 2);
  EXPECT_EQ(probed.typical.split.total, 13);
  EXPECT_THAT(probed.typical.phases[0].step_us, ElementsAre(2, 11));
}

}  // namespace
}  // namespace floorline
