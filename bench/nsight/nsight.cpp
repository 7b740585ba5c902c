#include "bench/nsight/nsight.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/printable.h"
#include "base/process.h"
#include "base/temporary_folder.h"
#include "base/whole_file.h"
#include "bench/measure/timing.h"
#include "bench/nsight/read_back.h"
#include "bench/output/console.h"
#include "bench/output/destinations.h"
#include "bench/recording/ncu_metrics.h"
#include "bench/recording/nsight_tool.h"
#include "bench/recording/recording_files.h"
#include "bench/request/options.h"
#include "engine/runtime/nvtx_ranges.h"

namespace floorline {
namespace {

constexpr int kRunsForNsys = 10;
constexpr int kWarmupRunsForATool = 3;

// `nsys stats` leaves this beside a report, and from then on reads it in the report's place. Another file of that name
// is not ours to delete.
void remove_export_of(std::filesystem::path report) {
  const std::filesystem::path database = report.replace_extension(".sqlite");
  std::error_code absent, error;
  if (!std::filesystem::is_regular_file(database, absent)) return;
  if (as_text(MappedFile(database).bytes()).find("CREATE TABLE StringIds") == std::string_view::npos) return;
  if (!std::filesystem::remove(database, error))
    fail("{}: cannot delete the earlier report's export: {}. Name another report with --report.", database.string(),
         error.message());
  note(fmt::format("deleted {}, the earlier report's export", database.string()));
}

// "layer.0-5.ffn" is "layer.0.ffn".
std::string in_first_block(std::string name) {
  for (size_t dash = name.find('-'); dash != name.npos; dash = name.find('-', dash + 1)) {
    const size_t end = std::min(name.find_first_not_of("0123456789", dash + 1), name.size());
    if (end > dash + 1) name.erase(dash, end - dash);
  }
  return name;
}

// The NVTX range that holds a layer's kernels: its own, or that of the step that it is fused into. The name may be just
// the end of one, or as a table has it, with "0-5" or "*" for a block. The first layer that matches is taken.
std::string find_range(const Measurement& profile, const std::string& name) {
  // A row such as "q_lin+k_lin+v_lin" or "lin1 +gelu" is one step, which its first name finds.
  const std::string first = in_first_block(name.substr(0, name.find_first_of(" +")));
  for (const std::string& pattern : {first, "*." + first}) {
    const auto matches = [&](const std::string& range) { return fnmatch(pattern.c_str(), range.c_str(), 0) == 0; };
    for (const auto& [phase, pass] : profile.phases()) {
      if (const auto layer = std::ranges::find_if(pass->layers, matches, &Layer::name); layer != pass->layers.end())
        return layer->fused_into ? pass->steps[layer->step].id : layer->name;
      if (const auto step = std::ranges::find_if(pass->steps, matches, &ProfiledStep::id); step != pass->steps.end())
        return step->id;
    }
  }
  const std::vector<ProfiledStep>& steps = profile.phases().front().second->steps;
  fail("--ncu: expected a layer's name, such as {}, found \"{}\". --group step lists them.", steps[steps.size() / 2].id,
       name);
}

// Its flags are a shell's, whoever called floorline.
void note_command(const std::string& line) { print_aside(fmt::format("floorline: {}\n", printable(line))); }

}  // namespace

Nsight::Nsight(const Request& request, const DeviceInfo& device)
    : request_(request),
      has_gpu_(device.kind == DeviceKind::kCuda && !device.emulated),
      tool_(request.nsight.nsys ? "nsys" : "ncu"),
      report_(nsight_report_file(request.nsight)) {
  if (!request.nsight.nsys && device.kind == DeviceKind::kCpu)
    fail("--ncu: Nsight Compute profiles a GPU's kernels, and this run is on the CPU. Use --nsys or --trace.");
  program_ = find_nsight_tool(tool_);
  if (!FLOORLINE_CUDA)
    fail("--nsys: this build has no NVTX ranges. Install the CUDA toolkit, delete the build folder, and build again.");
}

void Nsight::aim(const Measurement& profile) {
  if (request_.nsight.ncu_layer) range_ = find_range(profile, *request_.nsight.ncu_layer);
}

// Warm-up stays out: collecting starts at cudaProfilerStart, or without a GPU at the range that goes with it.
std::vector<std::string> Nsight::tool_arguments(const std::filesystem::path& report) const {
  if (!request_.nsight.nsys)  // The clocks stay as they were for the table.
    return {"--nvtx",
            "--nvtx-include",
            fmt::format("{}@{}/", kNvtxDomain, range_),
            "--profile-from-start",
            "off",
            "--set",
            "full",
            "--clock-control",
            "none",
            "--export",
            report};
  // Either kind of CPU profiling starts a thread in which nsys 2025.3 can crash on a busy machine, and lose the report.
  std::vector<std::string> arguments{"profile", "--sample=none", "--cpuctxsw=none", "--capture-range-end=stop",
                                     "--output=" + report.string()};
  if (has_gpu_) {
    arguments.insert(arguments.end(),
                     {"--trace=cuda,nvtx", "--capture-range=cudaProfilerApi", "--cuda-graph-trace=node"});
  } else {
    arguments.insert(arguments.end(), {"--trace=nvtx", "--capture-range=nvtx",
                                       fmt::format("--nvtx-capture={}@{}", kMeasuredRange, kNvtxDomain)});
  }
  return arguments;
}

// Nsight Compute replays each kernel dozens of times, and finds it by ranges, which do not fire in a graph.
std::vector<std::string> Nsight::own_arguments() const {
  const bool is_nsys = request_.nsight.nsys;
  Request again = request_;
  again.execution.launch = is_nsys ? request_.execution.launch.value_or(Launch::kStream) : Launch::kStream;
  again.timing = {.probe = Probe::kNvtx,
                  .warmup = request_.timing.warmup.value_or(kWarmupRunsForATool),
                  .runs = is_nsys ? request_.timing.runs.value_or(kRunsForNsys) : 1};
  again.tracing = {};
  again.nsight = {};
  again.output = {};
  Words arguments = as_command_line(again);
  arguments.front() = std::filesystem::read_symlink("/proc/self/exe");
  return arguments;
}

// Both tools expand patterns in a report's name, and nsys fails on quotes, so they are given a plain one.
void Nsight::record(Measurement& profile) const {
  defer_interruptions();
  const TemporaryFolder folder;
  const std::filesystem::path report = folder.path() / ("report" + report_.extension().string());
  std::vector<std::string> command{program_};
  for (const std::vector<std::string>& part : {tool_arguments(report), own_arguments()})
    command.insert(command.end(), part.begin(), part.end());

  note_command("running " + as_shell_line(command));
  if (const ToolRun run = run_tool(command); run.status != 0 || !std::filesystem::exists(report)) {
    print_aside(run.output);
    fail("{} {}. Its output is above.", tool_,
         run.status != 0 ? fmt::format("ended with status {}", run.status) : "left no report");
  }
  if (request_.nsight.nsys) remove_export_of(report_);
  write_file(report_, as_text(MappedFile(report).bytes()));
  note_command(fmt::format("wrote {}. Open it in {}-ui, or print it: {}", report_.string(), tool_,
                           request_.nsight.nsys ? as_shell_line({"nsys", "stats", "--report",
                                                                 has_gpu_ ? "nvtx_kern_sum" : "nvtx_sum", report_})
                                                : as_shell_line({"ncu", "--import", report_})));
  try {
    read_back(report, profile);
  } catch (const Error& error) {  // The report is what was asked for.
    note(fmt::format("the table has nothing from {}: {}", tool_, error.what()));
  }
}

void Nsight::read_back(const std::filesystem::path& report, Measurement& profile) const {
  if (request_.nsight.nsys) {
    if (profile.environment.device.emulated) fail("an emulated GPU's times would mean nothing.");
    if (!add_nsys_times(read_recording(report), profile)) fail("its report has no work in floorline's ranges.");
    return;
  }
  // Other locales group the digits.
  const ToolRun run =
      run_tool({program_, "--import", report, "--csv", "--page", "details", "--print-units", "base"}, {"LC_ALL=C"});
  const std::filesystem::path rows = report.parent_path() / "metrics.csv";
  write_file(rows, run.output);
  std::vector<CountedKernel> kernels = read_ncu_metrics(rows);
  if (run.status != 0 || kernels.empty()) fail("it printed no metrics of its report. It said: {}", run.last_words());
  add_ncu_metrics(range_, std::move(kernels), profile);
}

}  // namespace floorline
