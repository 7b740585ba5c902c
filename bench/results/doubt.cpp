#include "bench/results/doubt.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/measure/cpu_wait.h"
#include "bench/measure/statistics.h"
#include "bench/report/format.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

constexpr const char* kWaited = "had to wait for a processor";

bool is_wide(const Json& summary) {
  const auto at = [&](const char* key) { return number_at(summary, key).value_or(0); };
  return Summary{.median = at("median"), .q1 = at("q1"), .q3 = at("q3")}.is_wide();
}

}  // namespace

std::string doubt_about(const Json& result) {
  const Json& latency = result.at("latency_us");
  if (field(result, "cpu_wait_share") > kBusyWaitShare) return kWaited;
  if (field(result, "keeps_throttled_runs") == true || field(result, "only_throttled") == true ||
      field(result, "keeps_throttled_rounds") == true)
    return "was throttled";
  if (const Json& runs = field(latency, "count"); runs.is_number_integer() && runs < Schedule().least_runs)
    return "has only " + format_count(runs, "run");
  return field(result, "noisy") == true || is_wide(latency) ? "has runs that vary widely" : "";
}

std::string doubt_about_layers(const Json& result) {
  return field(result, "probed_cpu_wait_share") > kBusyWaitShare ? kWaited : doubt_about(result);
}

Drift Drift::between(const Json& before, const Json& after) {
  Drift drift;
  if (describe_device(before) != describe_device(after)) return drift;
  for (const char* rate : {"flops_per_second", "bytes_per_second"}) {
    const std::optional<double> was = number_at(before, "machine_speed", rate),
                                is = number_at(after, "machine_speed", rate);
    if (was > 0 && is > 0) drift = {std::max(drift.most, *was / *is), std::min(drift.least, *was / *is)};
  }
  return drift;
}

std::string Drift::text() const {
  return fmt::format("the machine's own speed moved by {:.0f}% between them", 100 * (std::max(most, 1 / least) - 1));
}

}  // namespace floorline
