#include "bench/measure/loading.h"

#include "base/cache_folder.h"
#include "bench/measure/effects.h"
#include "bench/measure/environment.h"
#include "bench/result/describe.h"
#include "engine/runtime/nvtx_ranges.h"

namespace floorline {

std::shared_ptr<const Device> announce_device(const Request& request) {
  const auto [device, why_no_gpu, passed_over_gpu] = choose_device(request.execution.device, request.execution.threads);
  check_effects_on(device->info(), request);
  if (device->info().emulated) {
    request.listener.note("the GPU is emulated on the CPU: the answers are real, and nothing is timed");
  } else if (!request.execution.device.kind) {
    // The first sentence is the cause. The rest is the remedy, which only someone with a GPU needs.
    const size_t length = passed_over_gpu ? why_no_gpu.size() : why_no_gpu.find(". ");
    const std::string cause = why_no_gpu.empty() ? "it is the first GPU" : why_no_gpu.substr(0, length);
    request.listener.note(fmt::format("using {}: {}", format_device(device->info()), cause));
  }
  return device;
}

KernelChoice kernel_choice(const Request& request, const DeviceInfo& device) {
  Catalog catalog;
  for (const std::string& file : request.execution.plugins)
    catalog.load_plugin(file, device, request.listener.warner());
  return KernelChoice::parse(request.execution.kernels, device.kind, std::move(catalog));
}

TuningOptions tuning_options(Tuning mode, const Request& request) {
  const char* const hint = mode == Tuning::kAnew ? "" : kHowToSkipTuning;
  return {.mode = mode,
          .folder = cache_folder(),
          .on_progress = [hint, note = request.listener.note](const std::string& line) { note(line + hint); },
          .on_timed = forget_peak_memory};
}

LoadedModel load_model(const Request& request, std::shared_ptr<const Device> device) {
  ModelOptions options = request.execution.model;
  options.precision = request.precision();
  options.kernels = kernel_choice(request, device->info());
  options.tuning =
      tuning_options(tuning_in_force(request.execution.tuning.value_or(Tuning::kAuto), device->info()), request);
  options.kernel_options = kernel_options_for(request.execution.pdl, device->info());
  options.warn = request.listener.warner();
  LoadedModel loaded{.source = ModelSource(request.models.front(), request.listener.download)};
  loaded.load_us = time_us([&] {
    LoadedNetwork parts = load_network(loaded.source, request.network, Destination{device->info(), options.precision});
    loaded.seeded_weights = std::move(parts.seeded);
    loaded.notices = std::move(parts.notices);
    loaded.model = std::make_shared<Model>(std::move(parts.network), std::move(parts.weights), std::move(device),
                                           std::move(options));
  });
  return loaded;
}

LoadedModel announce_model(const Request& request, std::shared_ptr<const Device> device) {
  LoadedModel loaded = load_model(request, std::move(device));
  std::ranges::for_each(loaded.notices, request.listener.note);
  check_effects_on(std::array{&loaded.model->network()}, request);
  check_effects_of(loaded.model->options().kernels, loaded.model->device().info(), request);
  return loaded;
}

Batching batching_for(const Request& request) {
  return {SIZE_MAX, request.new_tokens(), request.trains(), !request.output.save_file.empty(), request.listener.note};
}

void note_cut_texts(const Texts& texts, const Listener& listener) {
  const auto is_cut = [](const TextRow& row) { return row.text->cut != nullptr; };
  const auto first = std::ranges::find_if(texts.rows, is_cut);
  if (first == texts.rows.end()) return;
  const auto others = std::count_if(first + 1, texts.rows.end(), is_cut);
  listener.note(
      fmt::format("{} is {}{}", first->text->input.origin, describe(*first->text->cut),
                  others > 0 ? fmt::format(". That goes for {} too", format_count(others, "later text")) : ""));
}

ExecutorOptions executor_options(const Request& request, Launch usual) {
  ExecutorOptions options = request.execution.pass;
  options.launch = request.execution.launch.value_or(usual);
  if (request.execution.dropout) options.plan.dropout_seed = request.execution.seed;
  options.round_capacity = options.plan.probabilities = request.is(Command::kRun);
  return options;
}

std::unique_ptr<Runner> make_measuring_runner(const Request& request, std::shared_ptr<const Model> model, Probe probe) {
  // A replayed graph has one launch and no ranges, so a profiler or a trace's reader would see no layers there.
  const bool is_watched = request.tracing.folder || (nvtx_tool_attached() && probe != Probe::kNone);
  const ExecutorOptions options = executor_options(request, is_watched ? Launch::kStream : Launch::kGraph);
  if (!request.generates()) return std::make_unique<Executor>(std::move(model), options);
  return std::make_unique<Generator>(std::move(model), GeneratorOptions{.max_new_tokens = request.new_tokens(),
                                                                        .sampling = request.sampling(),
                                                                        .seed = request.execution.seed,
                                                                        .launch = options.launch,
                                                                        .round_capacity = false,
                                                                        .stops_at_end = false});
}

std::vector<Op> planned_ops(const Request& request, const Model& model, const Batch& batch, bool answers) {
  ExecutorOptions options = executor_options(request);
  options.plan.probabilities = answers;
  BatchLayout layout;
  const PlanKey forward = arrange_forward_pass(batch, model.network(), options, layout);
  if (!request.generates()) return model.ops_of(forward);
  const int context = context_for(forward.capacity.longest, request.new_tokens(), model.network());
  const auto [prefill, decode] = generation_keys(forward.capacity, context, request.sampling());
  std::vector<Op> ops = model.ops_of(prefill);
  if (request.new_tokens() > 1) std::ranges::copy(model.ops_of(decode), std::back_inserter(ops));
  return ops;
}

}  // namespace floorline
