#include <gmock/gmock.h>

#include <numeric>

#include "tests/bench/on_device/loaded_runner.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

class TakingTimes : public DeviceTest {};

TEST_P(TakingTimes, WithEventsCoversEveryStepOfEveryPass) {
  for (const Launch launch : {Launch::kStream, Launch::kGraph}) {
    const auto runner = loaded_generator(device, launch);
    const Runs runs = timed(*runner, Probe::kEvents);
    EXPECT_EQ(runs.measurement.latency_us.count, 3);
    EXPECT_EQ(runs.measurement.probed_latency_us->count, 3);
    EXPECT_EQ(runs.measurement.device_us.has_value(), GetParam() == DeviceKind::kCuda);

    const RunTimes& typical = runs.probed.typical;
    double steps_us = 0;
    for (size_t i = 0; i < runner->phases().size(); ++i) {
      const std::vector<double>& step_us = typical.phases[i].step_us;
      EXPECT_THAT(step_us, testing::SizeIs(runner->phases()[i].plan().steps.size()));
      EXPECT_THAT(step_us, testing::Each(testing::Gt(0)));
      steps_us += runner->phases()[i].passes * std::reduce(step_us.begin(), step_us.end());
    }
    EXPECT_NEAR(steps_us, typical.split.kernels, 1e-6);
    EXPECT_GE(typical.split.remainder(), 0);
  }
}

TEST_P(TakingTimes, LeavesTheOutputsRight) {
  const auto runner = loaded_classifier(device, Launch::kGraph);
  timed(*runner, Probe::kEvents);
  runner->fetch();
  const TensorMap expected = read_fixture("tiny-bert", "sequence-classification");
  EXPECT_LE(relative_error(*runner->output("logits"), expected.at("logits"), {}), 1e-4);
}

INSTANTIATE_TEST_SUITE_P(, TakingTimes, kBothDevices, device_name);

}  // namespace
}  // namespace floorline::test
