#include "bench/measure/work.h"

#include <algorithm>
#include <stdexcept>

#include "base/json_value.h"
#include "engine/runtime/cost.h"

namespace floorline {
namespace {

const char* input_name(Feed feed) {
  switch (feed) {
    case Feed::kEndTokens: return "end_tokens";
    case Feed::kSpans: return "answer_positions";
    case Feed::kIds: return "input_ids";
    case Feed::kTypeIds: return "token_type_ids";
    case Feed::kPositions: return "position_ids";
    case Feed::kVisible: return "attention_mask";
    case Feed::kRanks: return "pooling_ranks";
    case Feed::kStarts: return "sequence_starts";
    case Feed::kFirstTokens: return "first_tokens";
    case Feed::kLastUnpadded:
    case Feed::kLastTokens: return "last_tokens";
    case Feed::kLabels:
    case Feed::kNextLabels: return "labels";
    case Feed::kPixels: return "pixel_values";
  }
  throw std::logic_error("an input has no name");
}

DType type_of_result(const Graph& graph, const Lifetime& result) {
  const std::vector<Operand> written = outputs(graph.nodes[result.first_node].op);
  return std::ranges::find(written, result.id, [&](const Operand& output) { return graph.owner(output.id); })->dtype;
}

std::string input_name(const Input& input) {
  return std::string(input.of_decoder ? "decoder_" : "") + input_name(input.feed);
}

std::vector<LiveTensor> alive_during(const Plan& plan, size_t step) {
  std::vector<LiveTensor> tensors;
  for (const Lifetime& result : plan.placement.results)
    if (result.first_node <= step && step <= result.last_node)
      tensors.push_back(
          {.name = plan.steps[result.first_node].name,
           .shape = plan.shape_of(result.id),
           .dtype = std::string(name_of(type_of_result(plan.graph, result))),
           .bytes = static_cast<int64_t>(result.bytes),
           .last_reader = unless_empty(result.last_node < plan.steps.size() ? plan.steps[result.last_node].name : "")});
  for (const Value& input : plan.placement.inputs)
    tensors.push_back({.name = input_name(*plan.graph.source<Input>(input.id)),
                       .shape = plan.shape_of(input.id),
                       .dtype = std::string(name_of(input.dtype)),
                       .bytes = static_cast<int64_t>(allocated_bytes(plan.graph, input))});
  std::ranges::stable_sort(tensors, std::greater(), &LiveTensor::bytes);
  return tensors;
}

void add_phase(const PlannedPasses& phase, const Cost& cost, Measurement& measurement) {
  const Plan& plan = phase.plan;
  Pass& pass = pass_of(measurement, plan);
  pass.passes = phase.passes;
  pass.flops = cost.flops;
  pass.floor_bytes = cost.bytes;
  if (plan.key.stage != Stage::kForward) measurement.new_tokens += phase.passes;
  measurement.sampling = {plan.key.sampling.temperature, plan.key.sampling.top_p, plan.key.sampling.top_k};
  measurement.backward = std::ranges::any_of(plan.graph.nodes, &Node::is_backward);
  measurement.dropout = plan.key.options.dropout_seed.has_value();
  for (size_t i = 0; i < plan.steps.size(); ++i)
    measurement.variants[std::string(name_of(plan.graph.nodes[i].op))].emplace(plan.steps[i].kernel.name);

  // The phases take turns in the same memory.
  const Placement& placement = plan.placement;
  measurement.arena_bytes = std::max<int64_t>(measurement.arena_bytes, placement.arena_bytes - placement.state_bytes);
  measurement.workspace_bytes = std::max<int64_t>(measurement.workspace_bytes, plan.workspace_bytes);
  measurement.kv_cache_bytes = placement.state_bytes;
  for (const Figures& step : arena_by_step(plan)) {
    measurement.saved_bytes += step.saved_bytes;
    measurement.gradient_bytes += step.gradient_bytes;
  }
}

}  // namespace

std::vector<PlannedPasses> planned_passes(const Runner& runner) {
  std::vector<PlannedPasses> phases;
  for (const Phase& phase : runner.phases()) phases.push_back({phase.plan(), phase.passes, phase.attended_pairs});
  return phases;
}

Measurement describe_work(const BatchLayout& layout, std::span<const PlannedPasses> phases, int64_t weight_bytes) {
  Measurement work;
  work.batch = layout.capacity().sequences;
  work.seq = layout.length();
  if (phases.front().plan.key.stage == Stage::kForward && layout.decoder_length() > 0)
    work.decoder_seq = layout.decoder_length();
  work.real_tokens = layout.real_tokens();
  work.padded_tokens = work.batch * work.seq;
  work.computed_tokens = layout.capacity().tokens;

  Cost whole;
  for (const PlannedPasses& phase : phases) {
    const Cost cost = count_cost(phase.plan, phase.attended_pairs).whole;
    add_phase(phase, cost, work);
    whole.add_passes(cost, phase.passes);
  }
  work.params = whole.params;
  work.flops = whole.flops;
  work.floor_bytes = whole.bytes;
  work.weight_bytes = weight_bytes;
  work.peak_bytes = work.weight_bytes + work.arena_bytes + work.kv_cache_bytes + work.workspace_bytes;
  return work;
}

Measurement describe_work(const Runner& runner, Probe probe) {
  Measurement work = describe_work(runner.layout(), planned_passes(runner), runner.model().weight_bytes());
  if (probe != Probe::kNone)
    if (const std::optional<int64_t> used = runner.model().device().used_bytes())
      work.context_bytes = *used - *work.peak_bytes;
  return work;
}

Pass& pass_of(Measurement& measurement, const Plan& plan) {
  const Stage stage = plan.key.stage;
  if (stage == Stage::kForward) return measurement;
  std::optional<Pass>& pass = stage == Stage::kPrefill ? measurement.prefill : measurement.decode;
  return pass ? *pass : pass.emplace();
}

// Each phase may have another bound.
void add_floors(std::span<const PlannedPasses> phases, const Ceilings& ceilings, Measurement& measurement) {
  double whole_us = 0;
  for (const PlannedPasses& phase : phases) {
    Pass& pass = pass_of(measurement, phase.plan);
    pass.floor_us = Cost{.flops = pass.flops, .bytes = pass.floor_bytes}.floor_us(ceilings);
    whole_us += phase.passes * *pass.floor_us;
  }
  measurement.floor_us = whole_us;
}

std::vector<Figures> arena_by_step(const Plan& plan) {
  const std::vector<Node>& nodes = plan.graph.nodes;
  std::vector<Figures> steps(nodes.size());
  for (const Lifetime& result : plan.placement.results) {
    steps[result.first_node].taken_bytes += result.bytes;
    if (result.last_node == steps.size()) {
      if (nodes[result.first_node].is_backward) steps[result.first_node].gradient_bytes += result.bytes;
      continue;
    }
    steps[result.last_node].freed_bytes += result.bytes;
    if (nodes[result.last_node].is_backward && !nodes[result.first_node].is_backward)
      steps[result.last_node].saved_bytes += result.bytes;
  }
  int64_t alive_bytes = plan.placement.input_bytes;
  for (Figures& step : steps) {
    step.alive_bytes = alive_bytes + step.taken_bytes;
    alive_bytes = step.alive_bytes - step.freed_bytes;
  }
  return steps;
}

ArenaPeak arena_peak(const Plan& plan) {
  const std::vector<Figures> steps = arena_by_step(plan);
  const size_t peak = std::ranges::max_element(steps, {}, &Figures::alive_bytes) - steps.begin();
  return {plan.steps[peak].name, steps[peak].alive_bytes, alive_during(plan, peak)};
}

}  // namespace floorline
