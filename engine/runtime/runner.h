#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/runtime/batch_layout.h"
#include "engine/runtime/bound_plan.h"
#include "engine/runtime/model.h"

namespace floorline {

// The passes of one plan that a run makes, one after another.
struct Phase {
  BoundPlan* bound = nullptr;
  int passes = 1;
  AttendedPairs attended_pairs;  // In an average pass.

  const Plan& plan() const { return bound->plan(); }
};

// Runs a model's plans for one thread. It owns the stream, the arena and the CUDA graphs. An Executor's run is one
// phase, and a Generator's is two; what is here lets either be timed part by part.
class Runner {
 public:
  virtual ~Runner() = default;

  // Checks the batch, plans, captures, and copies the batch in.
  virtual void load(const Batch& batch) = 0;

  // A run of the loaded batch is rewind(), then each phase in turn. Each of these waits for its work to end.
  std::span<const Phase> phases() const { return phases_; }
  virtual void rewind() {}
  void compute(const Phase& phase, int passes, const Watch& watch = {});
  double compute_timed_on_device(const Phase& phase);  // All its passes, between two of the device's timestamps, in µs.

  // What a run copies to and from the device, made again so that it can be timed. Both wait, and the first rewinds.
  virtual void copy_in();
  virtual void copy_out() { fetch(); }

  // Copies the last pass's outputs back. They are then to be had as fp32, in PyTorch's shapes and under its names.
  void fetch();
  std::optional<Tensor> output(std::string_view name) const;
  TensorMap outputs() const;
  std::optional<float> find_non_finite(const Output& output) const;  // Without a copy, which may be large.

  // Of the last pass, under the names and in the shapes of PyTorch's parameters. Only this copies them back.
  TensorMap gradients() const;

  const Plan& plan() const { return last_->plan(); }  // Of the last pass, or before any, of the first.
  const BatchLayout& layout() const { return layout_; }
  const Model& model() const { return *model_; }
  const std::shared_ptr<const Model>& shared_model() const { return model_; }
  Launch launch() const { return launch_; }
  double capture_us() const { return capture_us_; }  // Spent by load() so far, with the pass that a capture follows.

 protected:
  // Memory that is replaced when more is needed.
  struct GrowingBuffer {
    Buffer buffer;
    size_t bytes = 0;
  };

  Runner(std::shared_ptr<const Model> model, Launch launch);

  // If the plan needs more memory than there is, those bound before it are dropped.
  BoundPlan& bind(const PlanKey& key);

  // None of these waits. The batch must have been arranged in layout_.
  void queue_inputs(const Batch& batch, BoundPlan& bound);
  void queue_pass(const Phase& phase, const Watch& watch = {});
  void capture(const Phase& phase);

  void reserve_pinned(GrowingBuffer& memory, size_t bytes) const;
  std::byte* arena() const { return memory_.buffer.get(); }
  Stream& stream() const { return *stream_; }

  BatchLayout layout_;
  std::vector<Phase> phases_;

 private:
  static constexpr size_t kBoundPlans = 32;

  BoundPlan bind_anew(const PlanKey& key);
  bool on_host() const { return model_->device().info().kind == DeviceKind::kCpu; }
  std::byte* address_of(const Plan& plan, const Value& value) const;
  Operand fetched(const Output& output) const;
  Tensor unpack(const Output& output) const;

  std::shared_ptr<const Model> model_;
  Launch launch_;
  GrowingBuffer memory_;   // The arena, then the workspace.
  GrowingBuffer staging_;  // For a GPU: pinned copies of the inputs, then of the outputs.
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Timeline> phase_bounds_;
  LruCache<PlanKey, BoundPlan, kBoundPlans> bound_plans_;
  BoundPlan* last_ = nullptr;
  double capture_us_ = 0;
};

// Throws if the outputs that `runner` has fetched hold NaN or infinity: a time for those would mean nothing.
void check_finite(const Runner& runner);

}  // namespace floorline
