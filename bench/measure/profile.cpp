#include "bench/measure/profile.h"

#include <algorithm>

#include "engine/graph/scope_name.h"

namespace floorline {
namespace {

Layer& child_of(Layer& parent, const std::string& name, Layer::Kind kind) {
  const auto [entry, is_new] = parent.child_index.try_emplace({kind, name}, parent.children.size());
  return is_new ? parent.children.emplace_back(Layer{.name = name, .kind = kind}) : parent.children[entry->second];
}

// Calls visit on the model, the node's range and each module down to its scope, making those that are new. Returns the
// last of them.
template <typename Visit>
Layer& along(Layer& model, const Node& node, const Visit& visit) {
  Layer* layer = &model;
  visit(*layer);
  if (!node.range.empty()) visit(*(layer = &child_of(*layer, node.range, Layer::Kind::kRange)));
  for (const std::string& name : path_to(node.scope)) visit(*(layer = &child_of(*layer, name, Layer::Kind::kModule)));
  return *layer;
}

Figures figures_of_step(const Result& result, size_t phase, size_t step, const Cost& cost) {
  Figures figures{.cost = cost, .steps = 1, .step_flops = cost.flops, .floor_us = result.floor_us(cost)};
  if (figures.floor_us && cost.is_compute_bound(*result.setup.ceilings)) figures.compute_floor_us = *figures.floor_us;
  const ProbedRuns& probed = result.measurement.probed;
  if (!probed.empty()) figures.time_us = probed.typical.phases[phase].step_us[step];
  for (const RunTimes& run : probed.runs) figures.samples_us.push_back(run.phases[phase].step_us[step]);
  return figures;
}

std::vector<StepProfile> profile_steps(const Plan& plan, const PlanCost& cost, const MemoryProfile& memory,
                                       const Result& result, size_t phase) {
  std::vector<StepProfile> steps;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Node& node = plan.graph.nodes[i];
    steps.push_back({.name = plan.steps[i].name,
                     .scope = node.scope,
                     .range = node.range,
                     .op = std::string(name_of(node.op)),
                     .work = plan.steps[i].work,
                     .is_backward = node.is_backward,
                     .output = plan.shape_of(outputs(node.op).front().id),
                     .figures = figures_of_step(result, phase, i, cost.steps[i])});
    Figures& figures = steps.back().figures;
    figures.variants.emplace(plan.steps[i].kernel.name);
    figures.arena = memory.steps[i];
    if (plan.key.options.backward && figures.time_us) figures.backward_us = node.is_backward ? *figures.time_us : 0;
  }
  const ProbedRuns& probed = result.measurement.probed;
  const std::vector<Activity>& activities = result.measurement.phases[phase].activities;
  for (size_t i = 0; i < activities.size(); ++i)
    steps[*activities[i].tag].activities.push_back(
        {activities[i], probed.empty() ? std::nullopt : std::optional(probed.typical.phases[phase].activity_us[i])});
  return steps;
}

// Its parameters and FLOPs are only those of ops written in its own scope: the rest stay with their modules.
void add_step(Layer& model, const Plan& plan, const PlanCost& cost, const StepProfile& step, size_t index) {
  const Node& node = plan.graph.nodes[index];
  Layer leaf{
      .name = step.name, .kind = Layer::Kind::kStep, .output = step.output, .figures = step.figures, .step = index};
  leaf.figures.cost.params = leaf.figures.cost.flops = 0;
  Layer& module = along(model, node, [&](Layer& layer) { layer.figures.add(leaf.figures); });
  for (const int covered : node.covers)
    if (plan.written.nodes[covered].scope == node.scope) leaf.figures.add({.cost = cost.written[covered]});
  module.children.push_back(std::move(leaf));
}

void finish_modules(Layer& layer, const Plan& plan) {
  if (layer.figures.steps == 0) layer.fused_into = plan.graph.nodes[layer.step].scope;
  // The module may return another value than its last.
  const auto returned = plan.written.scope_outputs.find(layer.name);
  if (layer.kind == Layer::Kind::kModule && returned != plan.written.scope_outputs.end())
    layer.output = shape_of(plan.written, returned->second.id, plan.key.capacity);
  for (Layer& child : layer.children) finish_modules(child, plan);
}

Layer grow_tree(const Plan& plan, const PlanCost& cost, std::vector<StepProfile> steps) {
  std::vector<size_t> step_of(plan.written.nodes.size());
  for (size_t step = 0; step < steps.size(); ++step) {
    const std::vector<int>& covers = plan.graph.nodes[step].covers;
    if (steps[step].is_backward) {
      steps[step_of[covers.front()]].figures.add(steps[step].figures);
    } else {
      for (const int covered : covers) step_of[covered] = step;
    }
  }

  Layer model;
  std::vector<bool> is_added(steps.size());
  for (size_t i = 0; i < plan.written.nodes.size(); ++i) {
    const Node& node = plan.written.nodes[i];
    const size_t step = step_of[i];
    if (!is_added[step] && is_within(node.scope, steps[step].scope)) {
      add_step(model, plan, cost, steps[step], step);
      is_added[step] = true;
    }
    along(model, node, [&](Layer& layer) {
      layer.figures.add({.cost = cost.written[i]});
      layer.output = shape_of(plan.written, outputs(node.op).front().id, plan.key.capacity);
      layer.step = step;
    });
  }
  finish_modules(model, plan);
  if (plan.key.stage == Stage::kForward) model.output = plan.shape_of(plan.graph.outputs.front().value.id);
  return model;
}

void add_passes(Layer& sum, const Layer& pass, int passes) {
  const int64_t params = std::max(sum.figures.cost.params, pass.figures.cost.params);
  sum.figures.add(pass.figures, passes);
  sum.figures.cost.params = params;
  sum.fused_into = pass.fused_into;
  if (sum.output.empty()) sum.output = pass.output;
  for (const Layer& child : pass.children)
    if (child.kind != Layer::Kind::kStep) add_passes(child_of(sum, child.name, child.kind), child, passes);
}

}  // namespace

Profile make_profile(const Runner& runner, const Result& result) {
  Profile profile;
  for (size_t i = 0; i < runner.phases().size(); ++i) {
    const Phase& phase = runner.phases()[i];
    const PlanCost cost = count_cost(phase.plan(), phase.attended_pairs);
    PassProfile& pass = profile.phases.emplace_back(PassProfile{.memory = profile_memory(phase.plan())});
    pass.steps = profile_steps(phase.plan(), cost, pass.memory, result, i);
    pass.model = grow_tree(phase.plan(), cost, pass.steps);
    add_passes(profile.run, pass.model, phase.passes);
  }
  return profile;
}

}  // namespace floorline
