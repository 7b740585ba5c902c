#include "bench/measure/session.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "bench/measure/effects.h"
#include "bench/measure/environment.h"
#include "bench/measure/outputs.h"
#include "bench/measure/profile.h"
#include "bench/measure/trace.h"
#include "bench/measure/work.h"
#include "bench/request/options.h"
#include "engine/runtime/nvtx_ranges.h"

namespace floorline {

Session::Session(Request request, LoadedModel loaded, Workload workload, std::optional<Ceilings> ceilings, Probe probe)
    : request_(std::move(request)),
      loaded_(std::move(loaded)),
      workload_(std::move(workload)),
      ceilings_(std::move(ceilings)),
      runner_(make_measuring_runner(request_, loaded_.model, probe)) {
  const double whole_us = time_us([&] { runner_->load(workload_.batch); });
  const auto [tune_us, pack_us] = loaded_.model->preparation();
  setup_us_ = {.load = loaded_.load_us,
               .read = workload_.read_us,
               .tokenize = workload_.tokenize_us,
               .plan = whole_us - tune_us - pack_us - runner_->capture_us(),
               .tune = tune_us,
               .pack = pack_us,
               .capture = runner_->capture_us()};
}

void Session::describe_setup(Measurement& measurement) const {
  const Model& model = *loaded_.model;
  measurement.model = request_.models.front();
  measurement.model_commit = unless_empty(loaded_.source.commit());
  measurement.label = unless_empty(request_.output.label);
  measurement.head = name_in(kHeadNames, model.network().head);
  measurement.seeded_weights = loaded_.seeded_weights;
  measurement.random_weights = request_.network.random_weights || loaded_.source.is_preset();
  measurement.device = model.device().info().kind == DeviceKind::kCpu ? "cpu" : "cuda";
  measurement.dtype = name_in(kPrecisionNames, request_.precision());
  measurement.probe = name_in(kProbeNames, runs_.probe);
  measurement.setup_us = setup_us_;
  measurement.environment = describe_environment(model.device(), request_.command_line, ceilings_);

  Request in_force = request_;
  in_force.execution.launch = runner_->launch();
  in_force.execution.tuning = model.options().tuning.mode;
  in_force.execution.pdl = model.options().kernel_options.overlaps ? Pdl::kOn : Pdl::kOff;
  in_force.execution.pass.padding = runner_->layout().padding();
  for (const std::string name : kSettings)
    measurement.settings[name] = fmt::to_string(fmt::join(option_words(in_force, "--" + name), ","));

  VariantUse variants(model.options().kernels);
  variants.add(*runner_);
  measurement.unused_variants = variants.unused();
}

Measurement Session::measure(const Schedule& schedule, Probe probe, const std::optional<Ceilings>& settled) {
  SavedOutputs saved(request_);
  runs_ = measure_and_check(*runner_, workload_.batch, schedule, probe, saved, request_.listener);
  saved.write();
  Measurement& measurement = runs_.measurement;
  if (machine_speed_) measurement.machine_speed = machine_speed_;
  describe_setup(measurement);  // Before a trace, whose text would count in the process's peak.

  if (ceilings_) {
    achieved_.add(*runner_, runs_);
    const CeilingKeeper keeper(loaded_.model->device(), request_.precision(), request_.listener.note);
    measurement.environment.ceilings = ceilings_ = settled ? *settled : keeper.after(achieved_, *ceilings_);
    add_floors(planned_passes(*runner_), *ceilings_, measurement);
  }

  if (request_.tracing.folder) write_traces(*runner_, request_.tracing, request_.listener, runs_);
  if (request_.is(Command::kProfile)) {
    add_profile(planned_passes(*runner_), runs_, &request_.output.view);
  } else if (probe == Probe::kEvents || probe == Probe::kCupti) {
    add_profile(planned_passes(*runner_), runs_,
                nullptr);  // A sweep has many points, and tables only rearrange the layers.
  }
  return measurement;
}

std::vector<double> Session::time_turn(int warmup, int runs) {
  const Schedule schedule{.warmup = warmup, .runs = runs};
  std::vector<std::vector<double>> times;
  warm_up(schedule, [&] { return time_run(*runner_).front(); });
  take_samples(schedule, [&] { return times.emplace_back(time_run(*runner_)).front(); }, [] { return false; });

  for (size_t part = 1; part <= runner_->phases().size() && runs > 0; ++part) {
    const auto fastest = std::ranges::min_element(times, {}, [&](const std::vector<double>& run) { return run[part]; });
    achieved_.add_pass(*runner_, runner_->phases()[part - 1], (*fastest)[part]);
  }
  std::vector<double> samples_us(times.size());
  std::ranges::transform(times, samples_us.begin(), [](const std::vector<double>& run) { return run.front(); });
  return samples_us;
}

void Session::gauge_machine() { gauge_speed(loaded_.model->device(), request_.timing.runs, machine_speed_); }

void Session::trace(const std::string& folder) {
  prepare_trace_folder(folder);
  check_trace_size(*runner_, {});
  write_traces(*runner_, {.folder = folder}, request_.listener, runs_);
}

// Only CUPTI knows a kernel's name and its launch, which a trace and the table of kernels need.
Probe layer_probe(const Request& request, const DeviceInfo& device) {
  const bool needs_kernels = request.tracing.folder || request.output.view.shows(Section::kKernels);
  const bool suits_cupti =
      device.kind == DeviceKind::kCuda && (needs_kernels || request.execution.launch != Launch::kStream);
  return request.timing.probe.value_or(suits_cupti ? Probe::kCupti : Probe::kEvents);
}

Result profile(const Request& request, const std::shared_ptr<const Device>& device, bool is_to_be_stored) {
  if (request.output.view.shows(Section::kKernels) && device->info().kind == DeviceKind::kCpu)
    fail(
        "--show kernels lists a GPU's kernels, and this run is on the CPU. The table of layers names each one's "
        "variant.");
  if (request.tracing.folder) prepare_trace_folder(*request.tracing.folder);
  LoadedModel loaded = announce_model(request, device);
  Workloads workloads(request.input, loaded.source, loaded.model->network(), batching_for(request));
  Workload workload = *workloads.next();
  check_batch_is_filled(workload.shape().first, request.input);
  note_cut_texts(workload.texts, request.listener);
  const auto fingerprint = is_to_be_stored ? std::optional(take_fingerprint(loaded.source, request)) : std::nullopt;

  const Probe probe = layer_probe(request, device->info());
  VariantUse variants(loaded.model->options().kernels);
  Session session(request, std::move(loaded), std::move(workload),
                  CeilingKeeper(*device, request.precision(), request.listener.note).current(request.timing.remeasure),
                  probe);
  variants.add(session.runner());
  variants.check();
  if (request.tracing.folder) check_trace_size(session.runner(), request.tracing.schedule);

  const Timing& timing = request.timing;
  Measurement measurement = session.measure(
      {.warmup = timing.warmup, .runs = timing.runs, .is_evidence = is_to_be_stored && !nvtx_tool_attached()}, probe);
  measurement.fingerprint = fingerprint;
  return {.kind = "profile", .environment = measurement.environment, .results = {measurement}};
}

}  // namespace floorline
