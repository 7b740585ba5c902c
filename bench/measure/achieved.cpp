#include <algorithm>

#include "bench/measure/ceilings.h"

namespace floorline {
namespace {

constexpr double kShortestStepUs = 20;        // Under that, a probe's own error shows.
constexpr double kSureShareOfAGauging = 0.9;  // It is a measurement like the ceilings' own, and wanders as they do.

// As large as the buffer that the bandwidth is measured with. A virtual machine may claim its whole host's cache.
bool outgrows_cache(int64_t bytes, const DeviceInfo& device) {
  if (device.kind == DeviceKind::kCuda) return bytes >= 8 * device.cache_bytes;
  return bytes >= std::clamp<int64_t>(4 * device.cache_bytes, 128 << 20, 256 << 20);
}

// Work of half that size is reason enough to measure again.
Rates rates_of(const Cost& cost, double us, const DeviceInfo& device) {
  return {1e6 * cost.flops / us, outgrows_cache(2 * cost.bytes, device) ? 1e6 * cost.bytes / us : 0};
}

void lift(Rates& highest, const Rates& other) {
  highest = {std::max(highest.flops_per_second, other.flops_per_second),
             std::max(highest.bytes_per_second, other.bytes_per_second)};
}

bool is_of_plugin(const Step& step) { return step.kernel.origin == Origin::kPlugin; }

}  // namespace

void Achieved::add_pass(const Runner& runner, const Phase& phase, double fastest_us) {
  const Cost cost = count_cost(phase.plan(), phase.attended_pairs).whole;
  const Rates rates = rates_of(cost, fastest_us, runner.model().device().info());
  lift(seen, rates);
  if (outgrows_cache(cost.bytes, runner.model().device().info()) &&
      std::ranges::none_of(phase.plan().steps, is_of_plugin))
    lift(proven, {.bytes_per_second = rates.bytes_per_second});
}

void Achieved::add_kernel(const Op& op, const Cost& cost, double hot_us, double cold_us) {
  if (hot_us < kShortestStepUs) return;
  lift(seen, {1e6 * cost.flops / hot_us, 1e6 * cost.bytes / cold_us});
  if (std::holds_alternative<Linear>(op)) lift(proven, {.flops_per_second = 1e6 * cost.flops / hot_us});
}

void Achieved::add(const Runner& runner, const Runs& runs) {
  const Measurement& measurement = runs.measurement;
  if (!measurement.latency_us.is_timed()) return;
  was_busy = runs.wait.is_busy();
  if (const std::optional<Rates>& speed = measurement.machine_speed)
    lift(seen, {kSureShareOfAGauging * speed->flops_per_second, kSureShareOfAGauging * speed->bytes_per_second});
  for (size_t i = 0; i < runner.phases().size(); ++i) {
    const Phase& phase = runner.phases()[i];
    const Plan& plan = phase.plan();
    add_pass(runner, phase, measurement.phases()[i].second->latency_us.min);
    // Overlapping steps share their time.
    if (runs.probed.empty() || (plan.options->kernel_options.overlaps && runs.probe != Probe::kEvents)) continue;
    const std::vector<Cost> costs = count_cost(plan, phase.attended_pairs).steps;
    for (size_t step = 0; step < costs.size(); ++step) {
      const double us = runs.probed.typical.phases[i].step_us[step];
      if (us < kShortestStepUs) continue;
      const Rates rates = rates_of(costs[step], us, runner.model().device().info());
      lift(seen, rates);
      if (std::holds_alternative<Linear>(plan.graph.nodes[step].op) && !is_of_plugin(plan.steps[step]))
        lift(proven, {.flops_per_second = rates.flops_per_second});
    }
  }
}

}  // namespace floorline
