#include "bench/measure/measurement.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "bench/measure/memory_profile.h"
#include "bench/measure/timing.h"

namespace floorline {
namespace {

void add_phase(const Phase& phase, Measurement& measurement) {
  const Plan& plan = phase.plan();
  const Cost cost = count_cost(plan, phase.attended_pairs).whole;
  measurement.phases.push_back({.stage = plan.key.stage, .passes = phase.passes, .cost = cost});
  measurement.cost.add_passes(cost, phase.passes);
  if (plan.key.stage != Stage::kForward) measurement.new_tokens += phase.passes;
  measurement.sampling = plan.key.sampling;
  measurement.backward_steps = static_cast<int>(std::ranges::count_if(plan.graph.nodes, &Node::is_backward));
  measurement.has_dropout = plan.key.options.dropout_seed.has_value();

  // The phases take turns in the same memory.
  Memory& memory = measurement.memory;
  memory.arena_bytes = std::max(memory.arena_bytes, plan.placement.arena_bytes - plan.placement.state_bytes);
  memory.workspace_bytes = std::max(memory.workspace_bytes, plan.workspace_bytes);
  memory.kv_cache_bytes = plan.placement.state_bytes;
  for (const ArenaUse& step : profile_memory(plan).steps) {
    memory.saved_bytes += step.saved_bytes;
    memory.gradient_bytes += step.gradient_bytes;
  }
  for (size_t i = 0; i < plan.steps.size(); ++i)
    measurement.variants[std::string(name_of(plan.graph.nodes[i].op))].emplace(plan.steps[i].kernel.name);
}

}  // namespace

const PhaseMeasurement* Measurement::find(Stage stage) const {
  const auto found = std::ranges::find(phases, stage, &PhaseMeasurement::stage);
  return found == phases.end() ? nullptr : &*found;
}

std::optional<double> Measurement::forward_us() const {
  if (backward_steps == 0 || probed.empty()) return std::nullopt;
  const std::vector<double>& step_us = probed.typical.phases.front().step_us;
  return std::accumulate(step_us.begin(), step_us.end() - backward_steps, 0.0);
}

std::optional<double> Measurement::backward_us() const {
  if (!forward_us()) return std::nullopt;
  const std::vector<double>& step_us = probed.typical.phases.front().step_us;
  return std::accumulate(step_us.end() - backward_steps, step_us.end(), 0.0);
}

Measurement measure(Runner& runner, const Schedule& schedule, Probe probe) {
  const BatchLayout& layout = runner.layout();
  Measurement measurement{.of_images = runner.model().network().images.has_value(),
                          .sequences = layout.capacity().sequences,
                          .length = layout.length(),
                          .decoder_length = runner.plan().key.stage == Stage::kForward ? layout.decoder_length() : 0,
                          .real_tokens = layout.real_tokens(),
                          .computed_tokens = layout.capacity().tokens,
                          .padding = layout.padding(),
                          .launch = runner.launch(),
                          .probe = probe,
                          .memory = {.weight_bytes = runner.model().weight_bytes()}};
  for (const Phase& phase : runner.phases()) add_phase(phase, measurement);

  const Device& device = runner.model().device();
  if (probe != Probe::kNone)
    if (const std::optional<int64_t> used = device.used_bytes())
      measurement.memory.context_bytes = *used - static_cast<int64_t>(measurement.memory.peak_bytes());
  const bool gauges = schedule.is_evidence && is_worth_gauging(device.info(), schedule.runs);
  const Rates speed_before = gauges ? gauge(device) : Rates{};
  device.info().emulated ? run_untimed(runner, measurement) : take_times(runner, schedule, measurement);
  if (gauges) measurement.conditions.machine_speed = lower_of(speed_before, gauge(device));
  return measurement;
}

}  // namespace floorline
