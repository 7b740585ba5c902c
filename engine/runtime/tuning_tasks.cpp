#include "engine/runtime/tuning_tasks.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/runtime/cost.h"
#include "kernels/contract/work.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

// Only the order matters, so one made-up GPU serves for all.
double likely_us(const Op& op) {
  constexpr double kLaunchUs = 2;
  const auto most_pairs = [](const QueriesAndKeys& attention) {
    return 1.0 * attention.queries.rows * attention.most_keys;
  };
  return kLaunchUs + cost_of(op, most_pairs).floor_us({.flops_per_second = 300e12, .bytes_per_second = 2e12});
}

std::vector<const Op*> shapes_by_likely_time(std::span<const Op> ops) {
  std::vector<std::pair<const Op*, double>> totals;
  std::map<std::string, size_t> places;
  for (const Op& op : ops) {
    const auto [place, is_new] = places.try_emplace(shape_key(op), totals.size());
    if (is_new) totals.emplace_back(&op, 0);
    totals[place->second].second += likely_us(op);
  }
  std::ranges::stable_sort(totals, {}, [](const auto& total) { return -total.second; });
  std::vector<const Op*> shapes;
  shapes.reserve(totals.size());
  for (const auto& [op, us] : totals) shapes.push_back(op);
  return shapes;
}

}  // namespace

std::vector<TuningTask> list_tuning_tasks(std::span<const Op> ops, const Chooser& chooser) {
  std::vector<TuningTask> tasks;
  std::set<std::string> listed;
  const auto add = [&](const Op& op) {
    if (listed.insert(shape_key(op)).second) tasks.push_back({op, chooser.candidates_for(op)});
  };
  for (const Op* op : shapes_by_likely_time(ops)) {
    const std::vector<Op> parts = parts_of(*op);
    if (!parts.empty() && chooser.weighs_composite(*op)) {
      std::ranges::for_each(parts, add);  // Its time is of no use without theirs.
      add(*op);
    } else if ((parts.empty() || chooser.choice.named.contains(name_of(*op))) && chooser.weighs_kernels(*op)) {
      add(*op);
    }
  }
  return tasks;
}

}  // namespace floorline
