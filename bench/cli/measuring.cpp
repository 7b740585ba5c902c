#include "bench/cli/measuring.h"

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/cli/plugin_guard.h"
#include "bench/report/format.h"
#include "bench/report/text.h"
#include "bench/report/trace.h"
#include "engine/runtime/executor.h"

namespace floorline {

void note_cut_texts(const Texts& texts) {
  const auto is_cut = [](const TextRow& row) { return row.text->cut != nullptr; };
  const auto first = std::ranges::find_if(texts.rows, is_cut);
  if (first == texts.rows.end()) return;
  const auto others = std::count_if(first + 1, texts.rows.end(), is_cut);
  note(fmt::format("{} is {}{}", first->text->input.origin, describe(*first->text->cut),
                   others > 0 ? fmt::format(". That goes for {} too", format_count(others, "later text")) : ""));
}

void note_if_busy(const CpuWait& wait) {
  if (wait.is_busy()) note(fmt::format("the time is noisy: {}", kWaitedForProcessor));
}

Setup load_workload(Setup setup, Runner& runner, const Workload& workload) {
  const Preparation before = runner.model().preparation();
  const double captured_before_us = runner.capture_us();
  const double whole_us = time_us([&] { runner.load(workload.batch); });
  const Preparation after = runner.model().preparation();
  setup.read_us = workload.read_us;
  setup.tokenize_us = workload.tokenize_us;
  setup.tune_us = after.tune_us - before.tune_us;
  setup.pack_us = after.pack_us - before.pack_us;
  setup.capture_us = runner.capture_us() - captured_before_us;
  setup.plan_us = whole_us - setup.tune_us - setup.pack_us - setup.capture_us;
  return setup;
}

Result measure_workload(Setup setup, Runner& runner, const Workload& workload, const Schedule& schedule, Probe probe,
                        SavedOutputs& saved) {
  Measurement measurement = measure(runner, schedule, probe);
  if (!measurement.why_no_cupti.empty()) note("timing layers with events, since " + measurement.why_no_cupti);
  recheck_plugins(runner);
  runner.fetch();
  saved.add(runner, workload.batch);
  try {
    check_finite(runner);
  } catch (const Error&) {
    saved.write();  // It shows where the fault starts.
    throw;
  }
  return {.setup = std::move(setup), .measurement = std::move(measurement)};
}

Batching measuring_batches(const Options& options) {
  return {.texts = SIZE_MAX, .new_tokens = options.generates() ? options.new_tokens() : 0};
}

std::unique_ptr<Runner> make_measuring_runner(const Options& options, const LoadedModel& loaded, Probe probe) {
  // A replayed graph has one launch and no ranges, so a profiler or a trace's reader would see no layers there.
  const bool is_watched = options.trace_folder || (nvtx_tool_attached() && probe != Probe::kNone);
  const Launch launch = options.launch.value_or(is_watched ? Launch::kStream : Launch::kGraph);
  ExecutorOptions exact = options.executor_options(launch);
  exact.round_capacity = false;
  if (!options.generates()) return std::make_unique<Executor>(loaded.model, exact);
  return std::make_unique<Generator>(loaded.model, GeneratorOptions{.max_new_tokens = options.new_tokens(),
                                                                    .sampling = options.sampling(),
                                                                    .seed = options.seed,
                                                                    .launch = launch,
                                                                    .round_capacity = false,
                                                                    .stops_at_end = false});
}

std::vector<PlanKey> plan_keys(const Batch& batch, const Network& network, const Options& options, bool answers) {
  BatchLayout layout;
  ExecutorOptions exact = options.executor_options(Launch::kStream);
  exact.round_capacity = false;
  exact.plan.probabilities = answers;
  const PlanKey forward = arrange_forward_pass(batch, network, exact, layout);
  if (!options.generates()) return {forward};
  const int context = context_for(forward.capacity.longest, options.new_tokens(), network);
  const auto keys = generation_keys(forward.capacity, context, options.sampling());
  return {keys.begin(), keys.begin() + (options.new_tokens() > 1 ? 2 : 1)};
}

// Only CUPTI knows a kernel's name and its launch, which those two outputs need.
Probe least_disturbing_probe(const Options& options, const DeviceInfo& device) {
  if (device.kind == DeviceKind::kCpu) return Probe::kEvents;
  const bool needs_kernels = options.trace_folder || options.shows(Section::kKernels);
  return needs_kernels || options.launch != Launch::kStream ? Probe::kCupti : Probe::kEvents;
}

// Permissions do not tell the whole story, least of all to root.
void prepare_trace_folder(const std::filesystem::path& folder) {
  make_folder(folder);
  const std::filesystem::path trial = folder / ('.' + new_trace_name() + ".trial");
  try {
    write_file(trial, "");
  } catch (const Error& error) {
    fail("--trace: cannot write in {}. {}", folder.string(), error.what());
  }
  std::filesystem::remove(trial);
}

std::vector<std::string> write_traces(const Options& options, Runner& runner, Result& result) {
  if (result.setup.device.emulated) note("the trace's times are those of the emulation, and say nothing about a GPU");
  std::vector<std::string> files;
  trace_runs(runner, options.trace_schedule, result.measurement, [&](const TracedCycle& cycle) {
    files.push_back(*options.trace_folder / new_trace_name());
    write_file(files.back(), trace_json(runner, result, cycle, options.trace_reader));
    note("wrote " + files.back());
  });
  return files;
}

}  // namespace floorline
