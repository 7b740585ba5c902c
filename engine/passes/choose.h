#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/passes/kernel_choice.h"
#include "kernels/workbench/tuning_cache.h"

namespace floorline {

// Picks a plan's kernels, from what the user wants and from what is known of each.
struct Chooser {
  const KernelChoice& choice;
  const DeviceInfo& device;
  std::function<std::vector<Kernel>(const Op&)> table_for;
  std::function<std::optional<std::string>(const Op&, const Kernel&)> find_fault;
  std::function<KernelTimes(const Op&, std::span<const Kernel>)> times_of;  // Empty if they are not known.

  // The fastest of those that the user would accept and that have no fault, or without times the first. The table's
  // last row is the yardstick, so it is not checked. A named variant that cannot serve is an error, and a plugin runs
  // only by name.
  Kernel kernel_for(const Op& op) const;

  // For a composite op that should take the place of its parts: what it was timed to save, infinity if it is named, or
  // 0 if it is untimed under "own".
  std::optional<double> saving_us(const Op& composite) const;

  // The candidates that tuning weighs, the default first. They share its layout, so that weights are stored once.
  std::vector<Kernel> candidates_for(const Op& op) const;

  // Whether times have a say in kernel_for(), and in saving_us().
  bool weighs_kernels(const Op& op) const;
  bool weighs_composite(const Op& composite) const;

 private:
  const KernelChoice::Named* named_for(const Op& op) const;
  bool may_rank(const Op& op) const;
  std::vector<Kernel> acceptable_for(const Op& op) const;
  std::optional<double> best_us(const Op& op) const;
};

// The fastest first. The first keeps its place unless another is clearly faster, so that noise does not change a plan.
std::vector<Kernel> rank_by_time(std::vector<Kernel> kernels, const KernelTimes& times);

}  // namespace floorline
