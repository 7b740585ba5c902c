#include "engine/passes/choose.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "kernels/contract/concept.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

using Family = KernelChoice::Family;

constexpr double kClearlyFaster = 0.97;

double time_in(const KernelTimes& times, const Kernel& kernel) {
  const auto found = times.find(kernel.label());
  return found == times.end() ? INFINITY : found->second;
}

bool is_merged_by_default(const Op& composite) {
  return std::visit([]<typename Typed>(const Typed&) { return MergedByDefault<Typed>; }, composite);
}

[[noreturn]] void refuse_variant(std::string_view variant, const Op& op, std::string_view reason,
                                 std::string_view remedy) {
  fail("variant \"{}\" cannot run {} {}: {}. {}", variant, name_of(op), shape_text(op), reason, remedy);
}

}  // namespace

std::vector<Kernel> rank_by_time(std::vector<Kernel> kernels, const KernelTimes& times) {
  const std::string first = kernels.front().label();
  std::ranges::stable_sort(kernels, {}, [&](const Kernel& kernel) {
    return time_in(times, kernel) * (kernel.label() == first ? kClearlyFaster : 1);
  });
  return kernels;
}

// Null too where it does not support the op and may fall back.
const KernelChoice::Named* Chooser::named_for(const Op& op) const {
  const auto found = choice.named.find(name_of(op));
  if (found == choice.named.end()) return nullptr;
  const KernelChoice::Named& named = found->second;
  const std::vector<Kernel> table = table_for(op);
  const Support support = std::ranges::find(table, named.variant, &Kernel::name)->supports(op, device);
  if (!support && !named.may_fall_back)
    refuse_variant(named.variant, op, fmt::format("it needs {}", support.need),
                   fmt::format("With --kernels {}={}+auto, others take such shapes.", name_of(op), named.variant));
  return support ? &named : nullptr;
}

std::vector<Kernel> Chooser::acceptable_for(const Op& op) const {
  std::vector<Kernel> table = table_for(op);
  const KernelChoice::Named* named = named_for(op);
  std::erase_if(table, [&](const Kernel& row) {
    if (named) return row.name != named->variant;
    if (row.is_experimental && !choice.takes_experimental) return true;
    return row.origin == Origin::kPlugin || (row.origin == Origin::kLibrary && choice.family == Family::kOwn);
  });
  if (choice.family == Family::kLibrary)
    std::ranges::stable_partition(table, [](const Kernel& row) { return row.origin == Origin::kLibrary; });

  std::vector<Kernel> kernels = candidates_in(table, op, device);
  if (!named || !named->candidate) return kernels;
  if (*named->candidate >= std::ssize(kernels))
    refuse_variant(named->variant, op, fmt::format("it has no candidate {} there", *named->candidate),
                   fmt::format("Its last is {}.", kernels.size() - 1));
  return {kernels[*named->candidate]};
}

// A plainest row is there to be read and to judge by, so it is timed only where there is nothing else.
std::vector<Kernel> Chooser::candidates_for(const Op& op) const {
  std::vector<Kernel> kernels = acceptable_for(op);
  const Kernel first = kernels.front();
  const std::string_view plainest = table_for(op).back().name;
  std::erase_if(kernels, [&](const Kernel& kernel) {
    return kernel.weight_layout != first.weight_layout || (kernel.name == plainest && first.name != plainest);
  });
  return kernels;
}

bool Chooser::may_rank(const Op& op) const { return named_for(op) || choice.family != Family::kLibrary; }

bool Chooser::weighs_kernels(const Op& op) const { return may_rank(op) && candidates_for(op).size() > 1; }

Kernel Chooser::kernel_for(const Op& op) const {
  std::vector<Kernel> kernels = candidates_for(op);
  const KernelChoice::Named* named = named_for(op);
  if (kernels.size() > 1 && may_rank(op)) kernels = rank_by_time(kernels, times_of(op, kernels));

  Kernel plainest = table_for(op).back();
  std::optional<std::string> fault;
  for (const Kernel& kernel : kernels) {
    fault = kernel.name == plainest.name ? std::nullopt : find_fault(op, kernel);
    if (!fault) return kernel;
  }
  if (named) refuse_variant(named->variant, op, *fault, "Choose another with --kernels.");
  return plainest;
}

std::optional<double> Chooser::best_us(const Op& op) const {
  const std::vector<Kernel> kernels = candidates_for(op);
  const KernelTimes times = times_of(op, kernels);
  return times.empty() ? std::nullopt : std::optional(time_in(times, kernel_for(op)));
}

bool Chooser::weighs_composite(const Op& composite) const {
  const auto is_named = [&](const Op& op) { return choice.named.contains(name_of(op)); };
  const std::vector<Kernel> table = table_for(composite);
  return !table.empty() && choice.family != Family::kLibrary && !is_named(composite) &&
         std::ranges::none_of(parts_of(composite), is_named) &&
         candidates_for(composite).front().name != table.back().name;
}

std::optional<double> Chooser::saving_us(const Op& composite) const {
  const auto saving_if = [](bool is_taken, double us) { return is_taken ? std::optional(us) : std::nullopt; };
  if (!weighs_composite(composite)) return saving_if(named_for(composite) != nullptr, INFINITY);
  // What a CPU's composite saves is the traffic between its parts, which does not show when they are timed alone.
  if (device.kind == DeviceKind::kCpu) return 0;
  const std::optional<double> together_us = best_us(composite);
  const bool is_default = is_merged_by_default(composite);
  if (!together_us)
    return saving_if(
        (is_default || choice.family == Family::kOwn) && kernel_for(composite).name != table_for(composite).back().name,
        0);
  double apart_us = 0;
  for (const Op& part : parts_of(composite)) apart_us += best_us(part).value_or(0);
  return saving_if(is_default ? kClearlyFaster * *together_us <= apart_us : *together_us < kClearlyFaster * apart_us,
                   apart_us - *together_us);
}

}  // namespace floorline
