#pragma once

#include "bench/measure/effects.h"
#include "bench/workbench/workbench.h"

namespace floorline {

// The plugins of `kernels`, less what earlier workers lost.
class SurvivingPlugins {
 public:
  // Loads them, and reports those that ended a worker that way.
  SurvivingPlugins(const Request& request, const DeviceInfo& device, const WorkbenchLink& link);

  const KernelChoice& choice() const { return choice_; }
  bool lacks_a_library() const { return libraries_.size() < request_.execution.plugins.size(); }

  // Throws if a library has no variant of `ops` that the action would examine.
  void refuse_idle(const std::vector<Op>& ops) const;

  // Asks each variant once what it needs. From then on table_for() has those answers, and calls no plugin.
  void ask_needs(const Op& op);
  std::vector<Kernel> table_for(const Op& op) const;

  std::optional<std::string> why_lost(const Op& op, std::string_view variant) const;

 private:
  OpVariants load(const std::string& file, Catalog& catalog) const;
  std::string known_items(const Catalog& catalog) const;

  const Request& request_;
  const DeviceInfo& device_;
  const WorkbenchLink& link_;
  std::vector<std::pair<std::string, OpVariants>> libraries_;
  KernelChoice choice_;
  std::map<std::pair<std::string, std::string_view>, std::string> needs_;  // By shape_key() and variant.
};

}  // namespace floorline
