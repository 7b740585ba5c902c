#include "bench/cli/loading.h"

#include "base/error.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/plugin_guard.h"
#include "bench/measure/ceiling_keeper.h"
#include "bench/measure/environment.h"
#include "bench/report/format.h"

namespace floorline {
namespace {

CeilingKeeper ceiling_keeper(const Device& device, Precision precision) {
  return {CeilingCache(device, precision), [&device, precision] { return measure_ceilings_now(device, precision); },
          note};
}

}  // namespace

std::shared_ptr<const Device> announce_device(const Options& options) {
  const auto [device, why_no_gpu, passed_over_gpu] = choose_device(options.device, options.threads);
  check_effects_on(device->info(), options);
  if (device->info().emulated) {
    note("the GPU is emulated on the CPU: the answers are real, and nothing is timed");
  } else if (!options.device.kind) {
    // The first sentence is the cause. The rest is the remedy, which only someone with a GPU needs.
    const size_t length = passed_over_gpu ? why_no_gpu.size() : why_no_gpu.find(". ");
    const std::string cause = why_no_gpu.empty() ? "it is the first GPU" : why_no_gpu.substr(0, length);
    note(fmt::format("using {}: {}", format_device(device->info()), cause));
  }
  return device;
}

std::optional<Ceilings> ceilings_of(const Device& device, const Options& options) {
  if (device.info().emulated) return std::nullopt;
  return ceiling_keeper(device, options.precision).current(options.remeasure);
}

std::optional<Ceilings> ceilings_after(const Achieved& runs, const std::optional<Ceilings>& known, const Device& device,
                                       Precision precision) {
  return known ? std::optional(ceiling_keeper(device, precision).after(runs, *known)) : std::nullopt;
}

void warn(const std::string& warning) { note("warning: " + warning); }

KernelChoice kernel_choice(const Options& options, const DeviceInfo& device, const TuningCache::Warn& on_warning) {
  if (!options.plugins.empty()) name_plugins_that_end_the_process();
  Catalog catalog;
  for (const std::string& file : options.plugins) catalog.load_plugin(file, device, on_warning);
  return KernelChoice::parse(options.kernels, device.kind, std::move(catalog));
}

TuningOptions tuning_options(Tuning mode) {
  const std::string_view hint = mode == Tuning::kAnew ? "" : kHowToSkipTuning;
  return {.mode = mode,
          .folder = cache_folder(),
          .on_progress = [hint](const std::string& line) { note(fmt::format("{}{}", line, hint)); },
          .on_timed = forget_peak_memory};
}

NetworkOptions network_options(const Options& options, Purpose purpose) {
  return {.head = options.head,
          .random_weights = options.random_weights,
          .seeds_missing_head = purpose == Purpose::kMeasure};
}

LoadedNetwork announce_network(const ModelSource& source, const Options& options, Purpose purpose) {
  LoadedNetwork loaded = load_network(source, network_options(options, purpose));
  if (!options.serves) std::ranges::for_each(loaded.notices, note);  // A worker's parent has said it.
  return loaded;
}

LoadedModel load_model(const std::string& name, std::shared_ptr<const Device> device, const Options& options,
                       Purpose purpose) {
  ModelOptions model_options{
      .precision = options.precision,
      .fuse = options.fuse,
      .kernels = kernel_choice(options, device->info()),
      .tuning = tuning_options(tuning_in_force(options.tuning.value_or(Tuning::kAuto), device->info())),
      .kernel_options = {.overlaps = options.overlap_kernels},
      .warn = warn};
  LoadedModel loaded{.source = ModelSource(name, show_download)};
  loaded.setup = {.model = name,
                  .model_commit = loaded.source.commit(),
                  .label = options.label,
                  .random_weights = options.random_weights || loaded.source.is_preset(),
                  .device = device->info(),
                  .precision = options.precision,
                  .fuse = options.fuse,
                  .kernels = options.kernels,
                  .tuning = model_options.tuning.mode,
                  .overlap_kernels = options.overlap_kernels};
  loaded.setup.load_us = time_us([&] {
    LoadedNetwork parts = announce_network(loaded.source, options, purpose);
    loaded.setup.seeded_weights = std::move(parts.seeded);
    loaded.model = std::make_shared<Model>(std::move(parts.network), std::move(parts.weights), std::move(device),
                                           std::move(model_options));
  });
  loaded.setup.head = loaded.model->network().head;
  return loaded;
}

}  // namespace floorline
