#include "bench/measure/prober.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {
namespace {

constexpr int64_t kMostClockErrorNs = 1'000'000;  // CUPTI puts the GPU's times on the host's clock by interpolation.
constexpr size_t kPrimerBytes = 4;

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
    const Device& device = runner.model().device();
    recorder_ = device.record_activity();
    primer_ = {device.allocate_host(kPrimerBytes), device.allocate(kPrimerBytes), device.make_stream()};
    std::fill_n(primer_.from.get(), kPrimerBytes, std::byte{0});
  }
  if (runner.launch() == Launch::kGraph)
    for (const Phase& phase : runner.phases()) phase.bound->capture(probe);
}

RunRecord Prober::run() {
  if (recorder_) recorder_->take();  // Of whatever ran since the last time.
  RunRecord record{.on_gpu = runner_.model().device().info().kind == DeviceKind::kCuda};
  record.copy_in = watch([&] { runner_.copy_in(); });
  for (size_t phase = 0; phase < runner_.phases().size(); ++phase)
    for (int pass = 0; pass < runner_.phases()[phase].passes; ++pass) record.passes.push_back(run_pass(phase));
  record.copy_out = watch([&] { runner_.copy_out(); });
  return record;
}

PassRecord Prober::run_pass(size_t phase) {
  const Phase& running = runner_.phases()[phase];
  const BoundPlan& bound = *running.bound;
  auto [wall, activities] = watch([&] { runner_.compute(running, 1, {probe_, recorder_.get()}); });
  PassRecord record{.phase = phase, .wall = wall, .host = bound.host_span(), .activities = std::move(activities)};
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

// Once its records are taken, CUPTI holds up the next launch or copy: by 165 µs on an H200. So that one is not timed.
WorkRecord Prober::watch(const std::function<void()>& work) {
  if (!recorder_) return {span_of(work)};
  primer_.stream->upload(primer_.to.get(), primer_.from.get(), kPrimerBytes);
  primer_.stream->synchronize();
  WorkRecord record{span_of(work), recorder_->take()};
  const auto primer = std::ranges::find_if(record.activities, [](const Activity& activity) {
    return !activity.kernel && !activity.is_fill && activity.bytes == kPrimerBytes;
  });
  if (primer != record.activities.end()) record.activities.erase(primer);
  return record;
}

}  // namespace floorline
