#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/cli/kernel_workbench.h"

namespace floorline {

// The plugins of `kernels`, less what earlier workers lost.
class SurvivingPlugins {
 public:
  // Loads them, and reports those that ended a worker that way.
  SurvivingPlugins(const Options& options, const DeviceInfo& device, const WorkbenchLink& link);

  const KernelChoice& choice() const { return choice_; }
  bool lacks_a_library() const { return libraries_.size() < options_.plugins.size(); }

  // Throws if a library has no variant of `ops` that the action would examine.
  void refuse_idle(const std::vector<Op>& ops, KernelAction action) const;

  // Asks each variant once what it needs. From then on table_for() has those answers, and calls no plugin.
  void ask_needs(const Op& op);
  std::vector<Kernel> table_for(const Op& op) const;

  std::optional<std::string> why_lost(const Op& op, std::string_view variant) const;

 private:
  using Variants = std::vector<std::pair<std::string_view, std::string_view>>;  // An op's name, and its variant's.

  Variants load(const std::string& file, Catalog& catalog) const;
  std::string known_items(const Catalog& catalog) const;

  const Options& options_;
  const DeviceInfo& device_;
  const WorkbenchLink& link_;
  std::vector<std::pair<std::string, Variants>> libraries_;
  KernelChoice choice_;
  std::map<std::pair<std::string, std::string_view>, std::string> needs_;  // By shape_key() and variant.
};

}  // namespace floorline
