#include "bench/measure/prober.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {
namespace {

constexpr int64_t kMostClockErrorNs = 1'000'000;  // CUPTI puts the GPU's times on the host's clock by interpolation.

void check_clock(const PassRecord& record) {
  for (const Activity& activity : record.activities) {
    const int64_t outside_ns =
        std::max(record.wall.begin_ns - activity.span.begin_ns, activity.span.end_ns - record.wall.end_ns);
    if (outside_ns > kMostClockErrorNs)
      fail("CUPTI put {} {:.1f} ms outside its run.", activity.name, outside_ns / 1e6);
  }
}

}  // namespace

Prober::Prober(Runner& runner, Probe probe) : runner_(runner), probe_(probe), activities_(runner.phases().size()) {
  if (probe == Probe::kCupti) {
    // Asking would load a second copy of CUPTI beside the tool's own.
    if (nvtx_tool_attached()) fail("a profiler started this process, and CUPTI is left to it.");
    recorder_ = runner.model().device().record_activity();
  }
  if (runner.launch() == Launch::kGraph)
    for (const Phase& phase : runner.phases()) phase.bound->capture(probe);
}

RunRecord Prober::run() {
  take_activities();  // Of whatever ran since the last time.
  RunRecord record{.on_gpu = runner_.model().device().info().kind == DeviceKind::kCuda};
  record.copy_in = {span_of([&] { runner_.copy_in(); }), take_activities()};
  for (size_t phase = 0; phase < runner_.phases().size(); ++phase)
    for (int pass = 0; pass < runner_.phases()[phase].passes; ++pass) record.passes.push_back(run_pass(phase));
  record.copy_out = {span_of([&] { runner_.copy_out(); }), take_activities()};
  return record;
}

PassRecord Prober::run_pass(size_t phase) {
  const Phase& running = runner_.phases()[phase];
  const BoundPlan& bound = *running.bound;
  PassRecord record{.phase = phase,
                    .wall = span_of([&] { runner_.compute(running, 1, {probe_, recorder_.get()}); }),
                    .host = bound.host_span(),
                    .activities = take_activities()};
  if (runner_.launch() == Launch::kStream) record.step_host_spans = bound.step_host_spans();
  if (probe_ == Probe::kEvents && runner_.model().device().info().kind == DeviceKind::kCuda)
    for (int step = 0; step < std::ssize(bound.plan().steps); ++step) record.event_us.push_back(bound.step_us(step));
  if (!recorder_) return record;

  check_clock(record);
  bound.assign_to_steps(runner_.launch(), record.activities);
  if (activities_[phase].empty()) activities_[phase] = record.activities;
  if (record.activities.size() != activities_[phase].size())
    fail("CUPTI gave {} records for one pass, and {} for another.", activities_[phase].size(),
         record.activities.size());
  return record;
}

std::vector<Activity> Prober::take_activities() { return recorder_ ? recorder_->take() : std::vector<Activity>(); }

}  // namespace floorline
