#include "engine/runtime/bound_plan.h"

#include "base/error.h"

namespace floorline {
namespace {

// Ranges leave no trace in a graph. The one for CUPTI has the same nodes too, but is made while CUPTI looks on.
Probe probe_in_graph(Probe probe) { return probe == Probe::kNvtx ? Probe::kNone : probe; }

}  // namespace

BoundPlan::BoundPlan(std::shared_ptr<const Plan> plan, const DeviceInfo& device, Stream& stream, std::byte* memory)
    : plan_(std::move(plan)),
      stream_(&stream),
      context_{.device = device,
               .stream = stream.handle(),
               .workspace = memory + plan_->placement.arena_bytes,
               .options = plan_->options->kernel_options},
      ranges_(*plan_),
      step_host_spans_(plan_->steps.size()) {
  if (device.kind == DeviceKind::kCuda) step_bounds_ = stream.make_timeline(static_cast<int>(plan_->steps.size()) + 1);
  for (const Node& node : plan_->graph.nodes)
    for (Operand* operand : operands(ops_.emplace_back(node.op)))
      if (!plan_->graph.source<Weight>(operand->id)) operand->data = memory + plan_->placement.offsets[operand->id];
}

void BoundPlan::capture(Probe probe) {
  probe = probe_in_graph(probe);
  if (replays_.contains(probe)) return;
  // A first launch loads its kernel and lets cuBLASLt set itself up, neither of which belongs in a capture.
  if (replays_.empty()) launch_steps({});
  replays_.emplace(probe,
                   stream_->capture([&] { probe == Probe::kCupti ? launch_and_count() : launch_steps({probe}); }));
}

void BoundPlan::launch(Launch launch, const Watch& watch) {
  if (launch == Launch::kGraph) capture(watch.probe);
  const auto queue = [&] {
    launch == Launch::kGraph ? replays_.at(probe_in_graph(watch.probe))->launch() : launch_steps(watch);
  };
  if (watch.probe == Probe::kNone) return queue();
  ranges_.before_pass();
  host_span_ = span_of(queue);
  NvtxRanges::after_pass();
}

void BoundPlan::launch_step(int step, Probe probe) {
  // Two events time a step only if all of it runs between them.
  context_.options.overlaps = plan_->options->kernel_options.overlaps && probe != Probe::kEvents;
  context_.prepared = plan_->steps[step].prepared.get();
  plan_->steps[step].kernel.launch(ops_[step], context_);
}

void BoundPlan::launch_steps(const Watch& watch) {
  if (watch.probe == Probe::kNone) {
    for (int i = 0; i < std::ssize(ops_); ++i) {
      if (watch.poll) (*watch.poll)();
      launch_step(i, watch.probe);
    }
    return;
  }
  const bool has_events = watch.probe == Probe::kEvents && step_bounds_;
  if (has_events) step_bounds_->mark(0);
  for (int i = 0; i < std::ssize(ops_); ++i) {
    ranges_.before(i);
    if (watch.recorder) watch.recorder->set_tag(i);
    step_host_spans_[i] = span_of([&] { launch_step(i, watch.probe); });
    if (has_events) step_bounds_->mark(i + 1);
    ranges_.after(i);
  }
  if (watch.recorder) watch.recorder->set_tag(std::nullopt);
}

void BoundPlan::launch_and_count() {
  replayed_steps_.clear();
  for (int i = 0; i < std::ssize(ops_); ++i) {
    launch_step(i, Probe::kCupti);
    replayed_steps_.resize(stream_->captured_activities(), i);
  }
}

double BoundPlan::step_us(int step) const {
  return step_bounds_ ? step_bounds_->elapsed_us(step, step + 1) : step_host_spans_[step].us();
}

// A replay has one call for all its kernels, so only their order tells them apart. That is enough, since what a library
// forks it joins again before the next step.
void BoundPlan::assign_to_steps(Launch launch, std::vector<Activity>& activities) const {
  if (launch == Launch::kGraph) {
    if (activities.size() != replayed_steps_.size())
      fail("CUPTI gave {} records for a graph of {} nodes.", activities.size(), replayed_steps_.size());
    for (size_t i = 0; i < activities.size(); ++i) activities[i].tag = replayed_steps_[i];
  }
  std::vector<bool> is_seen(ops_.size());
  for (const Activity& activity : activities) {
    if (!activity.tag) fail("CUPTI did not link {} to its launch.", activity.name);
    is_seen.at(*activity.tag) = true;
  }
  for (size_t i = 0; i < is_seen.size(); ++i)
    if (!is_seen[i]) fail("CUPTI gave no record for {}.", plan_->steps[i].name);
}

}  // namespace floorline
