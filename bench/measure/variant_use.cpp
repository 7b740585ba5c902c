#include "bench/measure/variant_use.h"

#include <algorithm>

#include "base/error.h"

namespace floorline {
namespace {

// A network's other ops, such as its loss, are missing from a plan only if they were not asked for.
bool may_be_fused_away(const Op& op) {
  return std::holds_alternative<Activation>(op) || std::holds_alternative<Add>(op) ||
         std::holds_alternative<BatchNorm>(op) || std::holds_alternative<LayerNorm>(op) ||
         std::holds_alternative<MaxPool>(op);
}

}  // namespace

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

}  // namespace floorline
