// When CUPTI cannot serve, which only the emulator can arrange.

#include <gmock/gmock.h>

#include "tests/bench/on_device/loaded_runner.h"
#include "tests/emulator/machine.h"
#include "tests/support/devices.h"

namespace floorline::test {
namespace {

class CudaWithoutCupti : public CudaTest {
 protected:
  ~CudaWithoutCupti() override { emulator::machine() = original_; }

  static void expect_events_since(Runner& runner, const std::string& cause) {
    const Runs runs = timed(runner, Probe::kCupti);
    EXPECT_EQ(runs.probe, Probe::kEvents);
    EXPECT_THAT(runs.measurement.why_no_cupti.value_or(""), testing::HasSubstr(cause));
    EXPECT_THAT(runs.activities.front(), testing::IsEmpty());
    EXPECT_THAT(runs.probed.typical.phases.front().step_us, testing::Each(testing::Gt(0)));
  }

 private:
  emulator::Machine original_ = emulator::machine();
};

TEST_F(CudaWithoutCupti, EventsServeWhileAnotherProfilerHasIt) {
  const auto runner = loaded_classifier(device, Launch::kGraph);
  {
    const std::unique_ptr<ActivityRecorder> other = device->record_activity();
    expect_events_since(*runner, "another profiler has taken CUPTI");
  }
  EXPECT_EQ(timed(*runner, Probe::kCupti).probe, Probe::kCupti);
}

TEST_F(CudaWithoutCupti, EventsServeIfItIsNotInstalled) {
  std::erase_if(emulator::machine().libraries, [](const auto& entry) { return entry.first.starts_with("libcupti"); });
  expect_events_since(*loaded_classifier(device, Launch::kGraph), "was not found");
}

TEST_F(CudaWithoutCupti, EventsServeIfItsClockIsWrong) {
  for (const int lead_ns : {-2'000'000'000, 2'000'000'000}) {
    emulator::machine().cupti_lead_ns = lead_ns;
    expect_events_since(*loaded_classifier(device, Launch::kGraph), "outside its run");
  }
}

TEST_F(CudaWithoutCupti, EventsTimeStepsThatDoNotOverlap) {
  const TinyModel bert = tiny_model("tiny-bert", Head::kSequenceClassification);
  bool has_overlapped = false;
  emulator::machine().earlier_grid = [&](bool) { has_overlapped = true; };
  for (const Launch launch : {Launch::kStream, Launch::kGraph}) {
    Executor executor(bert.load(device, {.kernel_options = {.overlaps = true}}), {.launch = launch});
    executor.load(bert.inputs());
    for (const Probe probe : {Probe::kEvents, Probe::kCupti, Probe::kNvtx, Probe::kNone}) {
      has_overlapped = false;
      Prober(executor, probe).run();
      EXPECT_EQ(has_overlapped, probe != Probe::kEvents);
    }
  }
}

// Else every later kernel would go to the layer before its own.
TEST_F(CudaWithoutCupti, ALostRecordNeverShiftsTheOthers) {
  for (const auto& [launch, cause] :
       {std::pair(Launch::kGraph, "records for a graph of"), {Launch::kStream, "no record for bert.embeddings"}}) {
    const auto runner = loaded_classifier(device, launch);
    emulator::machine().cupti_loses = 1;
    expect_events_since(*runner, cause);
  }
}

}  // namespace
}  // namespace floorline::test
