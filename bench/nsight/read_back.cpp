#include "bench/nsight/read_back.h"

#include <ranges>

#include "bench/analyze/attribution.h"
#include "engine/graph/scope_name.h"

namespace floorline {
namespace {

std::vector<std::pair<std::string_view, Pass*>> passes_in(Measurement& profile) {
  std::vector<std::pair<std::string_view, Pass*>> passes;
  for (const auto& [name, pass] : profile.phases())
    passes.emplace_back(name, name == "forward" ? &profile : name == "prefill" ? &*profile.prefill : &*profile.decode);
  return passes;
}

void for_all_figures(Pass& pass, const std::function<void(Figures&)>& use) {
  std::ranges::for_each(pass.steps, use);
  std::ranges::for_each(pass.layers, use);
  std::ranges::for_each(pass.rows, use);
  if (pass.total) use(*pass.total);
}

// By the innermost range, among those that lie in a range named `phase`.
std::map<std::string, double> times_by_range(const Attribution& found, const Origins& origins, std::string_view phase) {
  std::map<std::string, double> times_us;
  int64_t busy_until_ns = INT64_MIN;
  for (const LaunchedWork& work : found.work) {
    // As in the table, where two kernels overlap the time is the earlier one's.
    const int64_t begin_ns =
        found.on_gpu ? std::min(std::max(busy_until_ns, work.begin_ns), work.end_ns) : work.begin_ns;
    busy_until_ns = std::max(busy_until_ns, work.end_ns);
    const uint32_t innermost = origins.place(work.place).range;
    uint32_t outer = innermost;
    while (outer != 0 && origins.scope(outer).name != phase) outer = origins.scope(outer).parent;
    if (outer != 0) times_us[origins.scope(innermost).name] += (work.end_ns - begin_ns) / 1e3;
  }
  return times_us;
}

}  // namespace

bool add_nsys_times(Recording recording, Measurement& profile) {
  if (recording.processes.empty()) return false;
  RecordedProcess& process =
      *std::ranges::max_element(recording.processes, {}, [](auto& each) { return each.spans.size(); });
  std::map<std::string, int, std::less<>> counts;
  for (const HostSpan& span : process.spans) ++counts[recording.texts[span.name]];
  Origins origins;
  const Attribution found = attribute(process, recording, origins);
  if (found.on_gpu != (profile.device == "cuda")) return false;

  bool has_times = false;
  for (const auto& [phase, pass] : passes_in(profile)) {
    const std::map<std::string, double> times_us = times_by_range(found, origins, phase);
    const int passes = counts[std::string(phase)];
    std::map<std::string, int> sharing;  // A few steps have the same name.
    for (const ProfiledStep& step : pass->steps) ++sharing[step.id];
    for_all_figures(*pass, [&, &steps = pass->steps](Figures& figures) {
      for (const size_t index : figures.step_indexes)
        if (const std::string& id = steps[index].id; times_us.contains(id))
          figures.nsys_us = figures.nsys_us.value_or(0) + times_us.at(id) / (passes * sharing.at(id));
    });
    if (times_us.contains(std::string(phase)))  // A graph's replay, which has no ranges inside it.
      pass->total->nsys_us = pass->total->nsys_us.value_or(0) + times_us.at(std::string(phase)) / passes;
    has_times |= pass->total->nsys_us.has_value();
  }
  return has_times;
}

void add_ncu_metrics(const std::string& layer, std::vector<CountedKernel> kernels, Measurement& profile) {
  const auto mean_of = [&](const char* metric) {
    double sum = 0, time = 0;
    for (const CountedKernel& kernel : kernels) {
      if (!kernel.metrics.contains(metric) || !kernel.metrics.contains(kNcuDuration)) continue;
      sum += kernel.launches * kernel.metrics.at(kNcuDuration) * kernel.metrics.at(metric);
      time += kernel.launches * kernel.metrics.at(kNcuDuration);
    }
    return time > 0 ? std::optional(sum / time) : std::nullopt;
  };
  const NcuShares shares{mean_of(kNcuCompute), mean_of(kNcuMemory), mean_of(kNcuOccupancy)};

  for (const auto& [phase, pass] : passes_in(profile)) {
    const auto is_counted = [&, &steps = pass->steps](size_t index) {
      return steps[index].id == layer || steps[index].range == layer || is_within(steps[index].name, layer);
    };
    const auto count = std::ranges::count_if(std::views::iota(size_t{0}, pass->steps.size()), is_counted);
    // In the table, the innermost row that has all the layer's steps. It may sum that layer over a stack's blocks.
    const auto has_all = [&](const Figures& figures) {
      return std::ranges::count_if(figures.step_indexes, is_counted) == count;
    };
    const auto rows = pass->rows | std::views::reverse;
    if (const auto row = std::ranges::find_if(rows, has_all);
        count > 0 && row != rows.end() && std::ssize(row->step_indexes) == count * row->blocks)
      row->ncu = shares;
    for (Layer& each : pass->layers)
      if (each.name == layer) each.ncu = shares;
  }
  profile.ncu = {layer, std::move(kernels)};
}

}  // namespace floorline
