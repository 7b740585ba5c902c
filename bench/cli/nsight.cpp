#include "bench/cli/nsight.h"

#include <fmt/ranges.h>

#include <cstdlib>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/temporary_folder.h"
#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/cli/process.h"
#include "bench/measure/timing.h"
#include "bench/report/find_layer.h"
#include "bench/report/format.h"

namespace floorline {
namespace {

constexpr int kRunsForNsys = 10;
constexpr int kWarmupRunsForATool = 3;

std::filesystem::path find_tool(const std::string& tool) {
  const char *path = std::getenv("PATH"), *toolkit = std::getenv("CUDA_HOME");
  const std::string folders = fmt::format("{}:{}/bin", path ? path : "", toolkit ? toolkit : "/usr/local/cuda");
  if (const std::optional<std::filesystem::path> found = find_program(tool, folders)) return *found;
  fail(
      "{} was not found. It comes with the CUDA toolkit, or from https://developer.nvidia.com/nsight-{}. "
      "Install it, and add its folder to PATH.",
      tool, tool == "nsys" ? "systems" : "compute");
}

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

}  // namespace

std::filesystem::path nsight_report_file(const Options& options) {
  const char* extension = options.nsys ? ".nsys-rep" : ".ncu-rep";
  std::filesystem::path report = options.report_file.empty() ? "floorline" : options.report_file;
  if (report.extension() != extension) report += extension;
  return report;
}

Nsight::Nsight(const Options& options, const DeviceInfo& device)
    : options_(options),
      has_gpu_(device.kind == DeviceKind::kCuda && !device.emulated),
      tool_(options.nsys ? "nsys" : "ncu"),
      report_(nsight_report_file(options)) {
  if (!options.nsys && device.kind == DeviceKind::kCpu)
    fail("--ncu: Nsight Compute profiles a GPU's kernels, and this run is on the CPU. Use --nsys or --trace.");
  program_ = find_tool(tool_);
  if (!FLOORLINE_CUDA)
    fail("--nsys: this build has no NVTX ranges. Install the CUDA toolkit, delete the build folder, and build again.");
}

void Nsight::aim(const Profile& profile) {
  if (options_.ncu_layer) range_ = find_range(profile, *options_.ncu_layer);
}

// Warm-up stays out: collecting starts at cudaProfilerStart, or without a GPU at the range that goes with it.
std::vector<std::string> Nsight::tool_arguments(const std::filesystem::path& report) const {
  if (!options_.nsys)  // The clocks stay as they were for the table.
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
  std::vector<std::string> arguments{"profile", "--capture-range-end=stop", "--output=" + report.string()};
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
  const Launch launch = options_.nsys ? options_.launch.value_or(Launch::kStream) : Launch::kStream;
  std::vector<std::string> arguments{
      std::filesystem::read_symlink("/proc/self/exe"),
      "profile",
      "--probe=nvtx",
      fmt::format("--launch={}", name_in(kLaunchNames, launch)),
      fmt::format("--warmup={}", options_.warmup.value_or(kWarmupRunsForATool)),
      fmt::format("--runs={}", options_.nsys ? options_.runs.value_or(kRunsForNsys) : 1)};
  arguments.insert(arguments.end(), options_.work_options.begin(), options_.work_options.end());
  arguments.insert(arguments.end(), {"--", options_.models.front()});
  arguments.insert(arguments.end(), options_.texts.begin(), options_.texts.end());
  return arguments;
}

// Both tools expand patterns in a report's name, and nsys fails on quotes, so they are given a plain one.
void Nsight::record() const {
  const TemporaryFolder folder;
  const std::filesystem::path report = folder.path() / ("report" + report_.extension().string()),
                              log = folder.path() / "log";
  std::vector<std::string> command{program_};
  for (const std::vector<std::string>& part : {tool_arguments(report), own_arguments()})
    command.insert(command.end(), part.begin(), part.end());

  note("running " + as_shell_line(command));
  const int status = run_program(command, log);
  if (status != 0 || !std::filesystem::exists(report)) {
    print_aside(as_text(MappedFile(log).bytes()));
    fail("{} {}. Its output is above.", tool_,
         status != 0 ? fmt::format("ended with status {}", status) : "left no report");
  }
  if (options_.nsys) remove_export_of(report_);
  write_file(report_, as_text(MappedFile(report).bytes()));
  note(fmt::format("wrote {}. Open it in {}-ui, or print it: {}", report_.string(), tool_,
                   options_.nsys
                       ? as_shell_line({"nsys", "stats", "--report", has_gpu_ ? "nvtx_kern_sum" : "nvtx_sum", report_})
                       : as_shell_line({"ncu", "--import", report_})));
}

}  // namespace floorline
