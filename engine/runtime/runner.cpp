#include "engine/runtime/runner.h"
#include "base/error.h"

#include <algorithm>
#include <cmath>

namespace floorline {
namespace {

// From an output's first element to its last. It may be a slice of a wider tensor.
size_t spanned_bytes(const Output& output) {
  const Value& value = output.value;
  return value.offset(value.rows - 1, value.width) * size_of(value.dtype);
}

// Where an output's copy lies in the staging buffer. Past the last output, that buffer's size.
size_t staging_offset(const Plan& plan, const Output* output) {
  size_t offset = plan.placement.input_bytes;
  for (const Output* earlier = plan.graph.outputs.data(); earlier != output; ++earlier)
    offset += round_up(spanned_bytes(*earlier), kBufferAlignment);
  return offset;
}

}  // namespace

Runner::Runner(std::shared_ptr<const Model> model, Launch launch)
    : model_(std::move(model)), launch_(on_host() ? Launch::kStream : launch) {
  model_->device().make_current();
  stream_ = model_->device().make_stream();
  phase_bounds_ = stream_->make_timeline(2);
}

void Runner::compute(const Phase& phase, int passes, const Watch& watch) {
  for (int pass = 0; pass < passes; ++pass) queue_pass(phase, watch);
  stream_->synchronize();
}

double Runner::compute_timed_on_device(const Phase& phase) {
  phase_bounds_->mark(0);
  for (int pass = 0; pass < phase.passes; ++pass) queue_pass(phase);
  phase_bounds_->mark(1);
  stream_->synchronize();
  return phase_bounds_->elapsed_us(0, 1);
}

void Runner::copy_in() {
  if (on_host()) return;
  const Placement& placement = plan().placement;
  stream_->upload(memory_.buffer.get() + placement.state_bytes, staging_.buffer.get(), placement.input_bytes);
  stream_->synchronize();
}

void Runner::fetch() {
  if (on_host()) return;
  for (const Output& output : plan().graph.outputs)
    stream_->download(staging_.buffer.get() + staging_offset(plan(), &output), address_of(plan(), output.value),
                      spanned_bytes(output));
  stream_->synchronize();
}

Operand Runner::fetched(const Output& output) const {
  Operand result = output.value;
  result.data = on_host() ? address_of(plan(), result) : staging_.buffer.get() + staging_offset(plan(), &output);
  return result;
}

Tensor Runner::unpack(const Output& output) const {
  const TensorSpec& spec = plan().graph.tensors[output.value.id];
  Operand result = fetched(output);
  if (spec.rows == Rows::kBeams) result.rows = plan().key.capacity.sequences;  // Each one's best beam.
  return layout_.unpack(result, spec, output.column);
}

std::optional<float> Runner::find_non_finite(const Output& output) const {
  return layout_.find_non_finite(fetched(output), plan().graph.tensors[output.value.id]);
}

std::optional<Tensor> Runner::output(std::string_view name) const {
  for (const Output& output : plan().graph.outputs)
    if (output.name == name) return unpack(output);
  return std::nullopt;
}

TensorMap Runner::outputs() const {
  TensorMap tensors;
  for (const Output& output : plan().graph.outputs) tensors.emplace(output.name, unpack(output));
  return tensors;
}

TensorMap Runner::gradients() const {
  TensorMap parameters;
  for (const auto& [weight, value] : plan().graph.gradients) {
    std::vector<float> values(size_t{1} * value.rows * value.stride);
    stream_->download(values.data(), address_of(plan(), value), values.size() * sizeof(float));
    stream_->synchronize();
    for (int64_t row = 1; row < value.rows && value.stride > value.width; ++row)
      std::copy_n(&values[row * value.stride], value.width, &values[row * value.width]);
    values.resize(size_t{1} * value.rows * value.width);
    plan().graph.source<Weight>(weight)->to_parameters(values, parameters);
  }
  return parameters;
}

BoundPlan& Runner::bind(const PlanKey& key) {
  phases_.clear();
  last_ = nullptr;
  model_->device().make_current();
  return bound_plans_.find_or_make(key, [&] { return bind_anew(key); });
}

BoundPlan Runner::bind_anew(const PlanKey& key) {
  const Device& device = model_->device();
  std::shared_ptr<const Plan> plan = model_->plan(key);

  if (const size_t bytes = BoundPlan::memory_bytes(*plan); bytes > memory_.bytes) {
    bound_plans_.clear();  // They point into the old memory.
    memory_ = {};
    memory_ = {.buffer = device.allocate(bytes), .bytes = bytes};
    stream_->fill(memory_.buffer.get(), std::byte{0}, bytes);  // Kernels read padding, which nothing else writes.
  }
  const std::vector<Output>& outputs = plan->graph.outputs;
  if (!on_host()) reserve_pinned(staging_, staging_offset(*plan, outputs.data() + outputs.size()));
  return {std::move(plan), device.info(), *stream_, memory_.buffer.get()};
}

void Runner::queue_inputs(const Batch& batch, BoundPlan& bound) {
  last_ = &bound;
  const Placement& placement = plan().placement;
  std::byte* const on_device = memory_.buffer.get() + placement.state_bytes;
  std::byte* const inputs = on_host() ? on_device : staging_.buffer.get();
  for (Operand input : placement.inputs) {
    input.data = inputs + (placement.offsets[input.id] - placement.state_bytes);
    layout_.pack(batch, plan().graph.tensors[input.id], input);
  }
  if (!on_host()) stream_->upload(on_device, inputs, placement.input_bytes);
}

void Runner::queue_pass(const Phase& phase, const Watch& watch) {
  model_->device().make_current();
  last_ = phase.bound;
  last_->launch(launch_, watch);
}

void Runner::capture(const Phase& phase) {
  capture_us_ += time_us([&] { phase.bound->capture(Probe::kNone); });
}

void Runner::reserve_pinned(GrowingBuffer& memory, size_t bytes) const {
  if (bytes <= memory.bytes) return;
  memory = {};
  memory = {.buffer = model_->device().allocate_host(bytes), .bytes = bytes};
}

std::byte* Runner::address_of(const Plan& plan, const Value& value) const {
  return memory_.buffer.get() + plan.placement.offsets[value.id];
}

void check_finite(const Runner& runner) {
  // A fault in any layer reaches the first output. A loss may rightly be NaN, when every label is ignored.
  const Output& output = runner.plan().graph.outputs.front();
  if (const std::optional<float> value = runner.find_non_finite(output))
    fail("{} holds {}. {}", output.name, *value,
         runner.model().options().precision == Precision::kFp16
             ? "fp16 may have overflowed: try --dtype bf16 or fp32."
             : "Check the weights for NaN; --save with --save-layers shows where it starts.");
}

}  // namespace floorline
