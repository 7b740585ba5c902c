#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numeric>

#include "tests/bench/on_device/loaded_runner.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

using CudaKernelRecords = CudaTest;

std::vector<std::string> kernels_by_step(Runner& runner) {
  const Runs runs = timed(runner, Probe::kCupti);
  EXPECT_EQ(runs.measurement.why_no_cupti, std::nullopt);
  std::vector<std::string> lines;
  for (size_t i = 0; i < runner.phases().size(); ++i)
    for (const Activity& activity : runs.activities[i])
      if (activity.kernel)
        lines.push_back(fmt::format("{} {} {}", runner.phases()[i].plan().steps[*activity.tag].name, activity.name,
                                    activity.kernel->grid));
  return lines;
}

// The two are mapped in unrelated ways: by the tag of each launch, and by counting the graph's nodes.
TEST_F(CudaKernelRecords, GoToTheSameLayersInAGraphAsInAStream) {
  for (const auto load : {loaded_classifier, loaded_generator}) {
    const std::vector<std::string> streamed = kernels_by_step(*load(device, Launch::kStream));
    EXPECT_GT(streamed.size(), 10);
    EXPECT_EQ(kernels_by_step(*load(device, Launch::kGraph)), streamed);
  }
}

TEST_F(CudaKernelRecords, HoldOnlyTheRunsOwnCopies) {
  const auto runner = loaded_classifier(device, Launch::kGraph);
  const RunRecord run = Prober(*runner, Probe::kCupti).run();
  ASSERT_EQ(run.copy_in.activities.size(), 1);
  EXPECT_EQ(run.copy_in.activities.front().bytes, runner->plan().placement.input_bytes);
  EXPECT_EQ(run.copy_out.activities.size(), runner->plan().graph.outputs.size());
}

TEST_F(CudaKernelRecords, SplitTheWallTime) {
  const Runs runs = timed(*loaded_classifier(device, Launch::kGraph), Probe::kCupti);
  ASSERT_EQ(runs.measurement.why_no_cupti, std::nullopt);
  const PassTimes& pass = runs.probed.typical.phases.front();
  EXPECT_THAT(pass.step_us, testing::Each(testing::Gt(0)));
  EXPECT_NEAR(std::reduce(pass.step_us.begin(), pass.step_us.end()), pass.split.kernels + pass.split.copies, 1e-6);
  EXPECT_GE(pass.split.gaps.value_or(-1), 0);
  EXPECT_LE(pass.split.kernels, pass.split.total);
  EXPECT_GT(runs.probed.typical.split.copies, pass.split.copies) << "the copies in and out are missing";
}

}  // namespace
}  // namespace floorline::test
