#include "bench/measure/trace.h"

#include <fmt/ranges.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/measure/trace_file.h"
#include "bench/result/describe.h"
#include "bench/result/json.h"
#include "engine/runtime/nesting.h"

namespace floorline {
namespace {

constexpr int64_t kLeadNs = 1'000'000;  // A GPU's clock is only nearly the host's, and no time may be negative.
constexpr int64_t kHostTrack = 1000;    // A GPU's tracks have its index, which in a container could be our own pid.
constexpr int64_t kLayerTrack = 0;      // CUPTI's streams count from 1.

const char* torch_name_of(DType dtype) {
  return dtype == DType::kF16    ? "c10::Half"
         : dtype == DType::kBF16 ? "c10::BFloat16"
         : dtype == DType::kI32  ? "int"
                                 : "float";
}

// What every pass of a plan has in common.
struct PlanOutline {
  explicit PlanOutline(const Plan& of)
      : plan(of), extents(nest_steps(of)), freed(of.steps.size() + 1), taken(freed.size()) {
    for (const Lifetime& result : plan.placement.results) {
      taken[result.first_node].push_back(result);
      freed[result.last_node].push_back(result);
    }
    for (size_t step = 0; step < plan.steps.size(); ++step) arguments.push_back(describe_step(step));
  }

  Json describe_step(size_t step) const {
    Json shapes = Json::array(), types = Json::array();
    for (const Operand& input : inputs(plan.graph.nodes[step].op)) {
      shapes.push_back(plan.shape_of(input.id));
      types.push_back(torch_name_of(input.dtype));
    }
    return {{"Input Dims", shapes},
            {"Input type", types},
            {"Output Dims", plan.shape_of(outputs(plan.graph.nodes[step].op).front().id)},
            {"Call stack", fmt::to_string(fmt::join(plan.names_around(step), ";"))},
            {"work", plan.steps[step].work},
            {"variant", plan.steps[step].kernel.name}};
  }

  const Plan& plan;
  std::vector<Extent> extents;
  std::vector<std::vector<Lifetime>> freed, taken;  // By step, and then at the end of the pass.
  std::vector<Json> arguments;
};

// From each step's first activity to the end of its last, cut so that no two overlap.
std::vector<Span> spans_on_device(const PassRecord& pass, size_t steps) {
  std::vector<Span> spans(steps, {INT64_MAX, 0});
  for (const Activity& activity : pass.activities) {
    Span& span = spans[*activity.tag];
    span = {std::min(span.begin_ns, activity.span.begin_ns), std::max(span.end_ns, activity.span.end_ns)};
  }
  for (size_t step = 1; step < steps; ++step) {
    spans[step].begin_ns = std::max(spans[step].begin_ns, spans[step - 1].end_ns);
    spans[step].end_ns = std::max(spans[step].end_ns, spans[step].begin_ns);
  }
  return spans;
}

class TraceWriter {
 public:
  TraceWriter(const Runner& runner, const Runs& runs, TraceReader reader, int64_t first_ns)
      : file_(reader, first_ns - kLeadNs), device_(runner.model().device().info()), work_(runs.measurement) {
    for (const Phase& phase : runner.phases()) outlines_.emplace_back(phase.plan());
    file_.name_track(host_, work_.label.value_or(work_.model), "floorline");
    if (runs.probe == Probe::kCupti) file_.name_track({device_.index, kLayerTrack}, format_device(device_), "layers");
  }

  void add_run(const RunRecord& run, int64_t number) {
    file_.add_span(host_, "user_annotation", fmt::format("ProfilerStep#{}", number),
                   {run.copy_in.wall.begin_ns, run.copy_out.wall.end_ns}, {{"External id", ++last_id_}});
    add_copy("copy_in", run.copy_in);
    for (const PassRecord& pass : run.passes) add_pass(pass);
    add_copy("copy_out", run.copy_out);
  }

  std::string finish(const Json& header) && { return std::move(file_).finish(header); }

 private:
  int64_t add_op(const std::string& name, Span span, Json arguments) {
    arguments["External id"] = ++last_id_;
    file_.add_span(host_, "cpu_op", name, span, std::move(arguments));
    return last_id_;
  }

  void add_copy(const char* name, const WorkRecord& copy) {
    if (device_.kind == DeviceKind::kCpu) return;
    const int64_t id = add_op(name, copy.wall, {{"Call stack", name}});
    for (const Activity& activity : copy.activities) add_activity(activity, id, name);
  }

  void add_pass(const PassRecord& pass) {
    const PlanOutline& outline = outlines_[pass.phase];
    const Plan& plan = outline.plan;
    const std::string stage(name_of(plan.key.stage));
    const bool is_replay = pass.step_host_spans.empty();
    // A replay has one launch, so to the host the whole pass is one op.
    const std::vector<int64_t> ids =
        is_replay ? std::vector(plan.steps.size(), add_op(stage, pass.wall, {{"Call stack", stage}}))
                  : add_steps(outline, pass);
    for (const Activity& activity : pass.activities)
      add_activity(activity, ids[*activity.tag], plan.steps[*activity.tag].name);

    if (!is_replay) add_memory(outline, pass.step_host_spans, pass.wall.end_ns);
    if (pass.activities.empty()) return;
    const std::vector<Span> on_device = spans_on_device(pass, plan.steps.size());
    if (is_replay) add_memory(outline, on_device, std::max(pass.wall.end_ns, on_device.back().end_ns));
    for (const Extent& extent : outline.extents)
      file_.add_span({device_.index, kLayerTrack}, "gpu_user_annotation", extent.name, cover(extent, on_device),
                     {{"External id", ids[extent.first_step]}});
  }

  static Span cover(const Extent& extent, const std::vector<Span>& steps) {
    return {steps[extent.first_step].begin_ns, steps[extent.last_step].end_ns};
  }

  // Returns each step's id.
  std::vector<int64_t> add_steps(const PlanOutline& outline, const PassRecord& pass) {
    std::vector<int64_t> ids, modules{add_module(std::string(name_of(outline.plan.key.stage)), pass.wall, {})};
    for (const Extent& extent : outline.extents) {
      const Span span = cover(extent, pass.step_host_spans);
      modules.resize(extent.depth + 1);
      if (!extent.is_step || extent.name == outline.plan.graph.nodes[extent.first_step].scope)
        modules.push_back(add_module(extent.name, span, modules.back()));
      if (!extent.is_step) continue;
      Json arguments = outline.arguments[extent.first_step];
      if (!pass.event_us.empty()) arguments["device time (us)"] = pass.event_us[extent.first_step];
      ids.push_back(add_op(extent.name, span, std::move(arguments)));
    }
    return ids;
  }

  int64_t add_module(const std::string& name, Span span, std::optional<int64_t> parent) {
    const size_t module = module_ids_.try_emplace(name, module_ids_.size()).first->second;
    file_.add_span(host_, "python_function", "nn.Module: " + name, span,
                   {{"Python id", ++last_id_}, {"Python parent id", or_null(parent)}, {"Python module id", module}});
    return last_id_;
  }

  void add_activity(const Activity& activity, int64_t op_id, const std::string& layer) {
    const Track stream{device_.index, activity.stream};
    if (streams_.insert(activity.stream).second)
      file_.name_track(stream, format_device(device_), fmt::format("stream {}", activity.stream));

    const uint32_t correlation = activity.call ? activity.call->id : 0;
    Json arguments{{"External id", op_id}, {"correlation", correlation}};
    if (activity.call && calls_.insert(correlation).second) {
      file_.add_span(host_, file_.launch_category(), activity.call->name, activity.call->span, arguments);
      file_.add_arrow_start(host_, activity.call->span.begin_ns, correlation);
    }
    arguments.update({{"device", device_.index}, {"stream", activity.stream}, {"layer", layer}});
    if (const std::optional<KernelLaunch>& launch = activity.kernel) {
      const double blocks = 1.0 * launch->grid[0] * launch->grid[1] * launch->grid[2];
      arguments.update({{"grid", launch->grid},
                        {"block", launch->block},
                        {"registers per thread", launch->registers},
                        {"shared memory", launch->shared_bytes},
                        {"blocks per SM", blocks / device_.multiprocessors}});
    } else {
      arguments.update({{"bytes", activity.bytes},
                        {"memory bandwidth (GB/s)", activity.bytes / std::max(1.0, 1e3 * activity.span.us())}});
    }
    file_.add_span(stream,
                   activity.kernel    ? "kernel"
                   : activity.is_fill ? "gpu_memset"
                                      : "gpu_memcpy",
                   activity.name, activity.span, std::move(arguments));
    if (activity.call) file_.add_arrow_end(stream, activity.span.begin_ns, correlation);
  }

  // An address is an offset in the arena. The totals start from what is always held.
  void add_memory(const PlanOutline& outline, const std::vector<Span>& steps, int64_t end_ns) {
    const bool on_gpu = device_.kind == DeviceKind::kCuda;
    const Placement& placement = outline.plan.placement;
    int64_t total = *work_.peak_bytes - work_.arena_bytes + placement.input_bytes;
    const auto change = [&](const std::vector<Lifetime>& tensors, int64_t sign, int64_t ns) {
      for (const Lifetime& tensor : tensors) {
        const int64_t bytes = sign * static_cast<int64_t>(tensor.bytes);
        total += bytes;
        file_.add_instant(host_, "cpu_instant_event", "[memory]", ns,
                          {{"Device Type", on_gpu ? 1 : 0},
                           {"Device Id", on_gpu ? device_.index : -1},
                           {"Addr", placement.offsets[tensor.id]},
                           {"Bytes", bytes},
                           {"Total Allocated", total},
                           {"Total Reserved", *work_.peak_bytes}});
      }
    };
    // Readers give an event to the op that it falls in, so a free comes just before its step's end.
    for (size_t step = 0; step < steps.size(); ++step) {
      change(outline.taken[step], 1, steps[step].begin_ns);
      change(outline.freed[step], -1, std::max(steps[step].begin_ns, steps[step].end_ns - file_.tick_ns()));
    }
    change(outline.freed.back(), -1, end_ns);
  }

  TraceFile file_;
  const DeviceInfo& device_;
  const Measurement& work_;
  Track host_{kHostTrack, kHostTrack};
  std::vector<PlanOutline> outlines_;
  int64_t last_id_ = 0;
  std::map<std::string, size_t> module_ids_;
  std::set<uint32_t> streams_, calls_;
};

// The table's figures for these runs alone.
Json own_totals(const Runner& runner, const ProbedRuns& times) {
  std::map<std::string, double> step_us;
  for (size_t phase = 0; phase < runner.phases().size(); ++phase) {
    const Phase& running = runner.phases()[phase];
    for (size_t step = 0; step < running.plan().steps.size(); ++step)
      step_us[running.plan().steps[step].name] += running.passes * times.typical.phases[phase].step_us[step];
  }
  return {{"runs", times.runs.size()}, {"wall_us", json_of(times.typical.split)}, {"step_us", step_us}};
}

Json trace_header(const Runner& runner, const Measurement& work, const ProbedRuns& times) {
  const DeviceInfo& device = runner.model().device().info();
  Json devices = Json::array();
  if (device.kind == DeviceKind::kCuda)
    devices.push_back({{"id", device.index},
                       {"name", device.name},
                       {"totalGlobalMem", device.memory_bytes},
                       {"computeMajor", device.compute_capability / 10},
                       {"computeMinor", device.compute_capability % 10},
                       {"numSms", device.multiprocessors}});
  Json own{{"version", FLOORLINE_VERSION},
           {"model", work.model},
           {"label", work.label.value_or("")},
           {"emulated", device.emulated}};
  own.update(own_totals(runner, times));
  return {{"schemaVersion", 1},
          {"distributedInfo", {{"backend", "none"}, {"rank", 0}, {"world_size", 1}}},
          {"deviceProperties", devices},
          {"displayTimeUnit", "ms"},
          {"traceName", work.label.value_or(work.model)},
          {"floorline", own}};
}

// TensorBoard's plugin looks for such a name.
std::string new_trace_name() {
  utsname system{};
  uname(&system);
  const std::chrono::nanoseconds since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}_{}.{}.pt.trace.json", system.nodename, getpid(), since_1970.count());
}

}  // namespace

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

void check_trace_size(const Runner& runner, const TraceSchedule& schedule) {
  constexpr int64_t kMostSteps = 200'000;  // About 300 MB.
  int64_t steps = 0;
  for (const Phase& phase : runner.phases()) steps += std::ssize(phase.plan().steps) * phase.passes * schedule.active;
  if (steps > kMostSteps)
    fail(
        "--trace: expected at most {} layer steps in a file, found {}. Lower active in --schedule, or "
        "--max-new-tokens.",
        kMostSteps, steps);
}

void write_traces(Runner& runner, const Tracing& tracing, const Listener& listener, Runs& runs) {
  const bool is_emulated = runner.model().device().info().emulated;
  if (is_emulated) listener.note("the trace's times are those of the emulation, and say nothing about a GPU");
  const auto [wait, warmup, active, repeat] = tracing.schedule;
  Prober prober(runner, runs.probe);
  std::vector<RunTimes> all;
  for (int64_t cycle = 0; cycle < repeat; ++cycle) {
    for (int i = 0; i < wait; ++i) time_run(runner);
    for (int i = 0; i < warmup; ++i) prober.run();
    std::vector<RunRecord> records(active);
    std::ranges::generate(records, [&] { return prober.run(); });

    TraceWriter writer(runner, runs, tracing.reader, records.front().copy_in.wall.begin_ns);
    for (int i = 0; i < active; ++i) {
      writer.add_run(records[i], cycle * (wait + warmup + active) + wait + warmup + i);
      all.push_back(times_of(records[i], runner.phases()));
    }
    const Json header = trace_header(runner, runs.measurement, average_all({all.end() - active, all.end()}));
    const std::string file = std::filesystem::path(*tracing.folder) / new_trace_name();
    write_file(file, std::move(writer).finish(header));
    runs.measurement.trace_files.push_back(file);
    listener.note("wrote " + file);
  }
  if (is_emulated) return;
  keep_probed_runs(runner, average_all(std::move(all)), runs);
  runs.activities = prober.activities();
}

}  // namespace floorline
