#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "engine/runtime/nvtx_ranges.h"
#include "engine/runtime/plan.h"
#include "kernels/activity.h"

namespace floorline {

enum class Launch { kGraph, kStream };  // The CPU has only a stream.

// What watches a pass. None of them waits between layers, and the last two have NVTX ranges too.
enum class Probe { kNone, kNvtx, kEvents, kCupti };

struct Watch {
  Probe probe = Probe::kNone;
  ActivityRecorder* recorder = nullptr;         // For Probe::kCupti.
  const std::function<void()>* poll = nullptr;  // With no probe and no graph, it is called before each step.
};

// A plan tied to one stream and one block of memory, ready to launch.
class BoundPlan {
 public:
  // `memory` holds memory_bytes(*plan).
  BoundPlan(std::shared_ptr<const Plan> plan, const DeviceInfo& device, Stream& stream, std::byte* memory);

  static size_t memory_bytes(const Plan& plan) { return plan.placement.arena_bytes + plan.workspace_bytes; }

  const Plan& plan() const { return *plan_; }

  // Captures a CUDA graph for passes with this probe, unless there is one. The first time, that
  // runs a pass, so the inputs must be queued or in place.
  void capture(Probe probe);
  bool is_captured() const { return replays_.contains(Probe::kNone); }

  // Queues one pass.
  void launch(Launch launch, const Watch& watch);

  // The rest are of the last probed pass, once it has ended.

  // When the host was queueing it, and, unless it was a replay, each step. On the CPU that is when they ran.
  Span host_span() const { return host_span_; }
  const std::vector<Span>& step_host_spans() const { return step_host_spans_; }

  double step_us(int step) const;  // With Probe::kEvents.

  // With Probe::kCupti: sets each activity's tag to its step. Throws if they are not this pass's, whole.
  void assign_to_steps(Launch launch, std::vector<Activity>& activities) const;

 private:
  void launch_step(int step, Probe probe);
  void launch_steps(const Watch& watch);
  void launch_and_count();  // Into a capture, filling replayed_steps_.

  std::shared_ptr<const Plan> plan_;
  Stream* stream_;
  LaunchContext context_;
  std::vector<Op> ops_;
  NvtxRanges ranges_;
  Span host_span_;
  std::vector<Span> step_host_spans_;
  std::unique_ptr<Timeline> step_bounds_;  // On a GPU.
  std::map<Probe, std::unique_ptr<Replay>> replays_;
  std::vector<int> replayed_steps_;  // The step of each kernel, copy and fill in the graph for Probe::kCupti.
};

}  // namespace floorline
