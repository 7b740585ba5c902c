#include "engine/runtime/model.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "engine/passes/composite.h"
#include "engine/passes/differentiate.h"
#include "engine/passes/dropout.h"
#include "engine/passes/fold.h"
#include "engine/passes/fuse.h"
#include "engine/passes/generate.h"
#include "engine/passes/narrow.h"
#include "engine/passes/prune.h"
#include "engine/runtime/tuning_tasks.h"
#include "kernels/clock.h"
#include "kernels/workbench/check.h"
#include "kernels/workbench/repeated_calls.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

Graph as_asked(Graph graph, const PlanKey& key) {
  std::erase_if(graph.outputs, [&](const Output& output) {
    return (output.name == "loss" && !key.has_loss) || (output.name == "probabilities" && !key.options.probabilities);
  });
  key.options.dropout_seed ? seed_dropout(graph, *key.options.dropout_seed) : remove_dropout(graph);
  prune(graph);
  if (key.stage == Stage::kPrefill) to_prefill(graph, {key.sampling, key.decoding, key.capacity});
  if (key.stage == Stage::kDecode) to_decode(graph, {key.sampling, key.decoding, key.capacity});
  for (int node = 0; node < std::ssize(graph.nodes); ++node) graph.nodes[node].covers = {node};
  return graph;
}

std::string work_of(const Node& node, const Graph& written) {
  if (node.is_backward) return std::string(name_of(node.op));
  std::vector<std::string_view> names;
  for (const int covered : node.covers) {
    const Op& op = written.nodes[covered].op;
    const auto* activation = std::get_if<Activation>(&op);
    const std::string_view name = !activation ? name_of(op) : activation->bias ? "bias" : name_of(activation->function);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, "+"));
}

void name_steps(Plan& plan) {
  plan.steps.clear();
  for (size_t i = 0; i < plan.graph.nodes.size(); ++i)
    plan.steps.push_back({.name = name_step(plan.graph, i), .work = work_of(plan.graph.nodes[i], plan.written)});
}

void check_fits(const Plan& plan, const DeviceInfo& device) {
  const double weight_bytes = weight_bytes_of(plan);
  if (weight_bytes + plan.placement.arena_bytes > device.memory_bytes)
    fail(ErrorKind::kTooLarge,
         "out of memory: this batch needs {:.1f} GB and the weights {:.1f} GB, and there are {:.1f} GB on {}. Use a "
         "smaller {}.",
         plan.placement.arena_bytes / 1e9, weight_bytes / 1e9, device.memory_bytes / 1e9, device.name,
         weight_bytes > device.memory_bytes ? "model" : "batch");
}

// A matrix is stored in the layout that each kernel asks for. An embedding reads either, so one that is tied adds no
// copy.
void assign_layouts(Plan& plan) {
  std::map<int, Layout> layouts;
  for (const bool follows : {false, true}) {
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      Op& op = plan.graph.nodes[i].op;
      if (std::holds_alternative<Embedding>(op) != follows) continue;
      for (Operand* input : inputs(op))
        if (const Weight* weight = plan.graph.source<Weight>(input->id); weight && weight->is_matrix())
          input->layout = follows ? layouts[input->id] : layouts[input->id] = plan.steps[i].kernel.weight_layout;
    }
  }
}

void prepare_kernels(Plan& plan, const DeviceInfo& device) {
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Step& step = plan.steps[i];
    step.prepared = step.kernel.prepare(plan.graph.nodes[i].op, device);
    plan.workspace_bytes = std::max(plan.workspace_bytes, step.kernel.workspace_bytes(plan.graph.nodes[i].op, device));
  }
}

std::vector<Op> ops_to_choose_for(Graph graph, bool takes_composites) {
  std::vector<Op> ops;
  ops.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) ops.push_back(node.op);
  if (takes_composites)
    form_composites(graph, [&](const Op& composite) { return ops.push_back(composite), std::nullopt; });
  return ops;
}

}  // namespace

Plan outline_plan(const Network& network, const PlanKey& key, std::shared_ptr<const ModelOptions> options,
                  DeviceKind device) {
  Plan plan{.key = key, .options = std::move(options), .written = as_asked(network.graph, key), .graph = plan.written};
  const bool fuses = plan.options->fuse;
  if (fuses && key.options.backward) {
    fuse_keeping_inputs(plan.graph);
  } else if (fuses) {
    fold(plan.graph);
    fuse(plan.graph);
  }
  if (key.options.layers) expose_layers(plan.graph);
  if (key.options.backward) differentiate(plan.graph, fuses);
  for (Graph* graph : {&plan.written, &plan.graph}) assign_sizes(*graph, key.capacity, plan.options->precision, device);
  plan.placement = place_buffers(plan.graph);
  name_steps(plan);
  return plan;
}

int64_t weight_bytes_of(const Plan& plan) {
  std::map<std::string, int64_t> bytes_by_weight;
  for (const Node& node : plan.graph.nodes)
    for (const Operand& input : inputs(node.op))
      if (const Weight* weight = plan.graph.source<Weight>(input.id))
        bytes_by_weight[weight->name] = allocated_bytes(plan.graph, input);
  int64_t sum = 0;
  for (const auto& [name, bytes] : bytes_by_weight) sum += bytes;
  return sum;
}

Model::Model(Network network, std::unique_ptr<const WeightSource> weights, std::shared_ptr<const Device> device,
             ModelOptions options)
    : network_(std::move(network)),
      device_(std::move(device)),
      options_(std::make_shared<const ModelOptions>(std::move(options))),
      weights_(std::move(weights), device_),
      tuner_(*device_, options_->tuning, options_->kernel_options, options_->warn) {
  check_precision(options_->precision, device_->info());
  if (options_->kernel_options.overlaps) check_dependent_launch(device_->info());
}

size_t Model::weight_bytes() const {
  const std::lock_guard lock(mutex_);
  return weights_.bytes();
}

Preparation Model::preparation() const {
  const std::lock_guard lock(mutex_);
  return preparation_;
}

std::shared_ptr<const Plan> Model::plan(const PlanKey& key) const {
  const std::lock_guard lock(mutex_);
  return plans_.find_or_make(key, [&] { return std::make_shared<const Plan>(make_plan(key)); });
}

std::vector<Op> Model::ops_of(const PlanKey& key) const {
  return ops_to_choose_for(fitting_outline(key).graph, options_->fuse);
}

Plan Model::fitting_outline(const PlanKey& key) const {
  Plan plan = outline_plan(network_, key, options_, device_->info().kind);
  check_fits(plan, device_->info());
  return plan;
}

Plan Model::make_plan(const PlanKey& key) const {
  device_->make_current();
  Plan plan = fitting_outline(key);
  preparation_.tune_us += time_us([&] { choose_kernels(plan); });
  narrow_activations(plan.graph, [&](size_t node) {
    const Kernel& kernel = plan.steps[node].kernel;
    return kernel.narrowable ? kernel.narrowable(plan.graph.nodes[node].op, device_->info()) : std::vector<Operand*>();
  });
  plan.placement = place_buffers(plan.graph);  // Composite ops and narrowing have changed it.
  assign_layouts(plan);
  preparation_.pack_us += time_us([&] { weights_.bind(plan.graph); });
  preparation_.tune_us += time_us([&] { prepare_kernels(plan, device_->info()); });
  return plan;
}

void Model::choose_kernels(Plan& plan) const {
  const Chooser chooser{
      .choice = options_->kernels,
      .device = device_->info(),
      .table_for = [&](const Op& op) { return options_->kernels.catalog.table_for(op, device_->info().kind); },
      .find_fault = std::bind_front(&Model::fault_of, this),
      .times_of = std::bind_front(&Tuner::times_of, &tuner_)};
  if (tuner_.has_budget())
    tuner_.tune_within_budget(list_tuning_tasks(ops_to_choose_for(plan.graph, options_->fuse), chooser));

  // Layers repeat, and listing a library's candidates is slow.
  const auto once_for_each_shape = [](auto& known, const Op& op, const auto& decide) {
    const auto [entry, is_new] = known.try_emplace(shape_key(op));
    if (is_new) entry->second = decide();
    return entry->second;
  };

  std::map<std::string, std::optional<double>> savings;
  if (options_->fuse)
    form_composites(plan.graph, [&](const Op& op) {
      return once_for_each_shape(savings, op, [&] { return chooser.saving_us(op); });
    });
  name_steps(plan);
  std::map<std::string, Kernel> chosen;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Op& op = plan.graph.nodes[i].op;
    plan.steps[i].kernel = once_for_each_shape(chosen, op, [&] { return chooser.kernel_for(op); });
  }
}

// GPUs, drivers and libraries vary more than tests can cover, so there each variant proves itself before its first use.
// A plugin does so on any device, and against the float64 reference.
std::optional<std::string> Model::fault_of(const Op& op, const Kernel& kernel) const {
  const bool is_plugin = kernel.origin == Origin::kPlugin;
  if (!is_plugin && (device_->info().kind != DeviceKind::kCuda || device_->info().emulated)) return std::nullopt;
  const std::string subject = fmt::format("variant \"{}\" for {} {}", kernel.label(), name_of(op), shape_text(op));
  const std::string key = kernel.label() + shape_key(op);
  if (const auto known = faults_.find(key); known != faults_.end()) return known->second;

  const std::optional<std::string> fault =
      is_plugin ? check_repeated_calls(op, kernel, *device_).fault : find_fault(op, kernel, *device_);
  if (fault && !is_plugin) options_->warn(fmt::format("dropped {}: {}", subject, *fault));
  return faults_[key] = fault;
}

}  // namespace floorline
