#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/measuring.h"
#include "bench/cli/nsight.h"
#include "bench/measure/variant_use.h"

namespace floorline {
namespace {

ProfileReport take_profile(const Options& options, const std::shared_ptr<const Device>& device) {
  LoadedModel loaded = load_model(options.models.front(), device, options);
  check_effects_on(*loaded.model, options);
  Workloads workloads(options, loaded.source, loaded.model->network(), measuring_batches(options));
  const Workload workload = *workloads.next();
  check_batch_is_filled(workload.shape().first, options);
  note_cut_texts(workload.texts);
  const bool writes_json = options.json || !options.output_file.empty();
  const Fingerprint fingerprint =
      writes_json ? take_fingerprint(loaded.source, network_options(options), options.plugins) : Fingerprint{};
  loaded.setup.ceilings = ceilings_of(*device, options);

  const Probe probe = options.probe.value_or(least_disturbing_probe(options, device->info()));
  const std::unique_ptr<Runner> runner = make_measuring_runner(options, loaded, probe);
  const Setup setup = load_workload(loaded.setup, *runner, workload);
  VariantUse variants(loaded.model->options().kernels);
  variants.add(*runner);
  variants.check();
  if (options.trace_folder) check_trace_size(*runner, options.trace_schedule);
  SavedOutputs saved(options);
  const Schedule schedule{
      .warmup = options.warmup, .runs = options.runs, .is_evidence = writes_json && !nvtx_tool_attached()};
  ProfileReport report{.fingerprint = fingerprint,
                       .result = measure_workload(setup, *runner, workload, schedule, probe, saved),
                       .view = options.view,
                       .sections = options.sections};
  saved.write();
  // Before a trace, whose text would count in the process's peak.
  report.environment = describe_environment(*device, options.command_line, setup.ceilings);
  Achieved achieved;
  achieved.add(*runner, report.result.measurement);
  report.environment.ceilings = report.result.setup.ceilings =
      ceilings_after(achieved, setup.ceilings, *device, options.precision);
  if (options.trace_folder) report.trace_files = write_traces(options, *runner, report.result);
  report.profile = make_profile(*runner, report.result);
  return report;
}

std::string in_format(const ProfileReport& report, Format format) {
  if (format == Format::kCsv) return profile_csv(report);
  return format == Format::kMarkdown ? profile_markdown(report) : profile_text(report, stdout_screen());
}

}  // namespace

void profile_command(const Options& options) {
  const std::shared_ptr<const Device> device = announce_device(options);
  if (options.shows(Section::kKernels) && device->info().kind == DeviceKind::kCpu)
    fail(
        "--show kernels lists a GPU's kernels, and this run is on the CPU. The table of layers names each one's "
        "variant.");
  std::optional<Nsight> nsight;
  if (options.nsys || options.ncu_layer) nsight.emplace(options, device->info());
  if (options.trace_folder) prepare_trace_folder(*options.trace_folder);

  const ProfileReport report = take_profile(options, device);
  if (nsight) nsight->aim(report.profile);
  const std::string text = options.json ? profile_json(report) : in_format(report, options.format);
  options.format == Format::kCsv ? print_csv(text) : print(text);
  if (!options.output_file.empty()) write_file(options.output_file, profile_json(report));
  if (nsight) nsight->record();
}

}  // namespace floorline
