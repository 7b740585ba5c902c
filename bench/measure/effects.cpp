#include "bench/measure/effects.h"

#include "base/error.h"
#include "base/format.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

bool has_dropout(const Network* network) {
  return !network->why_no_dropout.empty() || std::ranges::any_of(network->graph.nodes, [](const Node& node) {
    const auto* attention = std::get_if<Attention>(&node.op);
    return std::holds_alternative<Dropout>(node.op) || (attention && attention->noise);
  });
}

bool takes_images(const Network* network) { return network->images.has_value(); }
bool has_span_loss(const Network* network) { return network->target && network->target->is_span; }

// A network's other ops, such as its loss, are missing from a plan only if they were not asked for.
bool may_be_fused_away(const Op& op) {
  return std::holds_alternative<Activation>(op) || std::holds_alternative<Add>(op) ||
         std::holds_alternative<BatchNorm>(op) || std::holds_alternative<LayerNorm>(op) ||
         std::holds_alternative<MaxPool>(op);
}

}  // namespace

void check_effects_on(const DeviceInfo& device, const Request& request) {
  const bool on_cpu = device.kind == DeviceKind::kCpu;
  if (on_cpu && request.execution.launch == Launch::kGraph)
    fail("--launch graph has no effect: only a GPU has CUDA graphs, and this run is on the CPU. Leave it out.");
  if (on_cpu && request.timing.probe == Probe::kCupti)
    fail("--probe cupti records what a GPU does, and this run is on the CPU. Use --probe events.");
  if (!on_cpu && request.execution.threads > 0 && !request.is(Command::kCompare))
    fail("--threads has no effect: it is for the CPU, and this run is on a GPU. Leave it out, or add --device cpu.");
}

void check_effects_on(std::span<const Network* const> networks, const Request& request) {
  const auto refuse_for_images = [&](bool is_given, std::string_view flag) {
    if (is_given && std::ranges::all_of(networks, takes_images))
      fail("{} has no effect: it is for tokens, and the model takes images. Leave it out.", flag);
  };
  refuse_for_images(!request.input.lengths.empty(), "--seq");
  refuse_for_images(request.input.random.mask != Mask::kNone, "--mask");
  refuse_for_images(request.input.truncate, "--truncate");
  refuse_for_images(request.given.contains("--padding"), "--padding");
  if (request.execution.dropout && std::ranges::none_of(networks, has_dropout))
    fail("--dropout has no effect: every dropout rate in the model's config is 0. Leave it out, or set a rate.");
  if (request.execution.pass.padding == Padding::kSkip && (request.input.random.labels || request.trains()) &&
      std::ranges::all_of(networks, has_span_loss))
    fail("--padding skip has no effect: an answer's loss is a softmax over every position, padding too. Leave it out.");
}

void check_batch_is_filled(int64_t rows, const InputChoice& input) {
  if (input.batch_sizes.empty() || input.batch_sizes.front() <= rows) return;
  fail("--batch {}: the input fills only {}, and nothing is repeated. Give more input, or leave out --batch.",
       input.batch_sizes.front(), format_count(rows, "row"));
}

void check_effects_of(const KernelChoice& choice, const DeviceInfo& device, const Request& request) {
  if (choice.takes_experimental && device.kind == DeviceKind::kCpu)
    fail("--kernels experimental has no effect: only a GPU has such variants, and this run is on the CPU.");
  for (const std::string& plugin : request.execution.plugins) {
    Catalog alone;
    alone.load_plugin(plugin, device, [](const std::string&) {});
    const OpVariants offered = plugged_variants(alone, device.kind);
    const auto is_offered = [&](const auto& entry) {
      return std::ranges::count(offered, OpVariants::value_type(entry.first, entry.second.variant)) > 0;
    };
    if (std::ranges::none_of(choice.named, is_offered))
      fail("--plugin {} has no effect: a plugin runs only by name. Add --kernels {}={}.", plugin, offered.front().first,
           offered.front().second);
  }
}

OpVariants plugged_variants(const Catalog& catalog, DeviceKind device) {
  OpVariants variants;
  for (const Op& op : one_of_each_op())
    for (const Kernel& row : catalog.table_for(op, device))
      if (row.origin == Origin::kPlugin) variants.emplace_back(name_of(op), row.name);
  return variants;
}

VariantUse::VariantUse(const KernelChoice& choice) {
  for (const auto& [op, named] : choice.named) unused_[op] = {.variant = named.variant};
}

void VariantUse::add(const Model& model, const std::vector<Op>& steps) {
  const KernelChoice& choice = model.options().kernels;
  const DeviceInfo& device = model.device().info();
  for (const Op& op : steps) {
    const auto found = unused_.find(name_of(op));
    if (found == unused_.end()) continue;
    const std::vector<Kernel> table = choice.catalog.table_for(op, device.kind);
    const Support support = std::ranges::find(table, found->second.variant, &Kernel::name)->supports(op, device);
    if (support || !choice.named.at(found->first).may_fall_back) {  // The latter is refused, with the shape.
      unused_.erase(found);
    } else {
      found->second.need = support.need;
    }
  }
  for (const Node& node : model.network().graph.nodes)
    if (const auto found = unused_.find(name_of(node.op)); found != unused_.end())
      found->second.is_fused_away |= model.options().fuse && may_be_fused_away(node.op);
}

void VariantUse::add(const Runner& runner) {
  if (unused_.empty()) return;
  std::vector<Op> steps;
  for (const Phase& phase : runner.phases())
    for (const Node& node : phase.plan().graph.nodes) steps.push_back(node.op);
  add(runner.model(), steps);
}

std::vector<std::string> VariantUse::unused() const {
  std::vector<std::string> names;
  names.reserve(unused_.size());
  for (const auto& [op, unused] : unused_) names.push_back(op + '=' + unused.variant);
  return names;
}

std::string VariantUse::why_unused() const {
  if (unused_.empty()) return "";
  const auto& [op, unused] = *unused_.begin();
  const std::string why =
      !unused.need.empty() ? fmt::format("it supports none of the shapes here. It needs {}.", unused.need)
      : unused.is_fused_away
          ? fmt::format("every {} is fused into another step. With --fuse off it runs by itself.", op)
          : fmt::format("this work has no {} step. floorline kernels list MODEL shows those that it has.", op);
  return fmt::format("--kernels {}={} has no effect: {}", op, unused.variant, why);
}

void VariantUse::check() const {
  if (!unused_.empty()) throw Error(why_unused());
}

void BatchEffects::check(const Runner& loaded, bool is_last) {
  variants_.add(loaded);
  most_rows_ = std::max(most_rows_, loaded.layout().capacity().sequences);
  if (!is_last) return;
  if (!input_.texts.empty()) check_batch_is_filled(most_rows_, input_);
  variants_.check();
}

}  // namespace floorline
