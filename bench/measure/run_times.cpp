#include "bench/measure/run_times.h"

#include <algorithm>

namespace floorline {
namespace {

void add_weighted(std::optional<double>& sum, std::optional<double> value, double weight) {
  if (value) sum = sum.value_or(0) + weight * *value;
}

void add_weighted(std::vector<double>& sums, const std::vector<double>& values, double weight) {
  sums.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i) sums[i] += weight * values[i];
}

void add_weighted(TimeSplit& sum, const TimeSplit& split, double weight) {
  sum.total += weight * split.total;
  sum.kernels += weight * split.kernels;
  sum.copies += weight * split.copies;
  add_weighted(sum.gaps, split.gaps, weight);
  add_weighted(sum.host, split.host, weight);
}

// Shares out a pass among the spans in which the device was busy, which it is given in the order they began.
class BusySpans {
 public:
  BusySpans(PassTimes& times, Span wall, int64_t first_ns) : times_(times), busy_until_ns_(first_ns) {
    times.split.host = Span{wall.begin_ns, first_ns}.us();
    times.split.gaps = 0;
  }

  // Returns the time that no earlier span has.
  double add(Span span, size_t step, bool is_kernel) {
    const int64_t begin_ns = std::max(span.begin_ns, busy_until_ns_);
    const Span own{begin_ns, std::max(span.end_ns, begin_ns)};
    *times_.split.gaps += Span{busy_until_ns_, begin_ns}.us();
    (is_kernel ? times_.split.kernels : times_.split.copies) += own.us();
    times_.step_us[step] += own.us();
    busy_until_ns_ = own.end_ns;
    return own.us();
  }

 private:
  PassTimes& times_;
  int64_t busy_until_ns_;
};

// Only CUPTI can tell a copy's own time from that of the call and the wait.
TimeSplit split_of(const WorkRecord& copy, bool on_gpu) {
  const double total_us = copy.wall.us();
  if (!on_gpu) return {.total = total_us, .host = total_us};
  if (copy.activities.empty()) return {.total = total_us, .copies = total_us};
  double copies_us = 0;
  for (const Activity& activity : copy.activities) copies_us += activity.span.us();
  return {.total = total_us, .copies = copies_us, .host = total_us - copies_us};
}

ProbedRuns average(std::vector<RunTimes> runs, size_t left_out_at_each_end) {
  std::ranges::sort(runs, {}, &RunTimes::passes_us);
  const auto typical = std::span(runs).subspan(left_out_at_each_end, runs.size() - 2 * left_out_at_each_end);
  const double weight = 1.0 / typical.size();
  RunTimes mean{.phases = std::vector<PassTimes>(runs.front().phases.size())};
  for (const RunTimes& run : typical) {
    mean.passes_us += weight * run.passes_us;
    add_weighted(mean.split, run.split, weight);
    for (size_t i = 0; i < run.phases.size(); ++i) mean.phases[i].add(run.phases[i], weight);
  }
  return {.runs = std::move(runs), .typical = std::move(mean), .typical_runs = static_cast<int>(typical.size())};
}

}  // namespace

void PassTimes::add(const PassTimes& other, double weight) {
  add_weighted(split, other.split, weight);
  queueing_us += weight * other.queueing_us;
  add_weighted(step_us, other.step_us, weight);
  add_weighted(activity_us, other.activity_us, weight);
}

PassTimes times_of(const PassRecord& record, size_t steps) {
  PassTimes times{
      .split = {.total = record.wall.us()}, .queueing_us = record.host.us(), .step_us = std::vector<double>(steps)};
  if (!record.activities.empty()) {
    BusySpans busy(times, record.wall, record.activities.front().span.begin_ns);
    for (const Activity& activity : record.activities)
      times.activity_us.push_back(busy.add(activity.span, *activity.tag, activity.kernel.has_value()));
  } else if (!record.event_us.empty()) {
    times.step_us = record.event_us;
    for (const double us : record.event_us) times.split.kernels += us;
  } else if (!record.step_host_spans.empty()) {
    BusySpans busy(times, record.wall, record.step_host_spans.front().begin_ns);
    for (size_t step = 0; step < steps; ++step) busy.add(record.step_host_spans[step], step, true);
  }
  return times;
}

RunTimes times_of(const RunRecord& record, std::span<const Phase> phases) {
  RunTimes times{.phases = std::vector<PassTimes>(phases.size())};
  for (const WorkRecord* copy : {&record.copy_in, &record.copy_out})
    add_weighted(times.split, split_of(*copy, record.on_gpu), 1);
  for (const PassRecord& pass : record.passes) {
    const Phase& phase = phases[pass.phase];
    const PassTimes pass_times = times_of(pass, phase.plan().steps.size());
    times.passes_us += pass_times.split.total;
    add_weighted(times.split, pass_times.split, 1);
    times.phases[pass.phase].add(pass_times, 1.0 / phase.passes);
  }
  return times;
}

ProbedRuns average_middle_third(std::vector<RunTimes> runs) {
  const size_t third = runs.size() / 3;
  return average(std::move(runs), third);
}

ProbedRuns average_all(std::vector<RunTimes> runs) { return average(std::move(runs), 0); }

}  // namespace floorline
