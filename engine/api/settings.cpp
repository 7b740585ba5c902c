#include "engine/api/settings.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/cache_folder.h"
#include "base/keywords.h"
#include "engine/models/loaded_network.h"

namespace floorline {
namespace {

template <typename Value, size_t kCount>
Value named_value(std::string_view option, const Names<Value, kCount>& names, const std::string& word) {
  if (const std::optional<Value> value = value_in(names, plain_word(word))) return *value;
  const std::vector<std::string> known = names_of(names);
  fail("{}: expected one of {}, found \"{}\".{}", option, fmt::join(known, ", "), word, suggest(word, known));
}

template <typename Number>
void check_range(std::string_view option, std::optional<Number> value, Number least, Number most) {
  if (value && !(*value >= least && *value <= most))
    fail("{}: expected {} to {}, found {}.", option, least, most, *value);
}

}  // namespace

ChosenDevice device_for(const v1::LoadOptions& options) {
  const std::optional<DeviceChoice> choice = DeviceChoice::parse(options.device);
  if (!choice) fail("device: expected {}, found \"{}\".", DeviceChoice::kForms, options.device);
  ChosenDevice chosen = choose_device(*choice, options.threads);
  if (chosen.passed_over_gpu && options.on_warning)
    options.on_warning("running on the CPU, since the GPU cannot be used: " + chosen.why_no_gpu);
  return chosen;
}

ModelOptions model_options_for(const v1::LoadOptions& options, const DeviceInfo& device) {
  const auto on_progress = [poll = options.poll, show = options.on_progress](const std::string& line) {
    if (poll) poll();
    if (show) show(line);
  };
  ModelOptions made{.precision = named_value("dtype", kPrecisionNames, options.dtype),
                    .kernels = KernelChoice::parse(options.kernels, device.kind),
                    .tuning = {.mode = named_value("tune", kTuningNames, options.tune),
                               .folder = cache_folder(),
                               .on_progress = on_progress},
                    .kernel_options = kernel_options_for(named_value("pdl", kPdlNames, options.pdl), device)};
  if (options.on_warning)
    made.warn = [warn = options.on_warning](const std::string& text) { warn(with_keywords(text)); };
  return made;
}

std::shared_ptr<const Model> open_model(const ModelSource& source, const v1::LoadOptions& options,
                                        std::shared_ptr<const Device> device) {
  ModelOptions model_options = model_options_for(options, device->info());
  NetworkOptions network_options{.random_weights = options.random_weights};
  if (options.head) network_options.head = named_value("head", kHeadNames, *options.head);

  LoadedNetwork loaded = load_network(source, network_options, Destination{device->info(), model_options.precision});
  std::ranges::for_each(loaded.notices, model_options.warn);
  return std::make_shared<Model>(std::move(loaded.network), std::move(loaded.weights), std::move(device),
                                 std::move(model_options));
}

GenerationChoices generation_choices(const v1::RunOptions& options) {
  check_range<int>("max_new_tokens", options.max_new_tokens, 1, kMaxBatchTokens);
  check_range<int>("beams", options.beams, 1, BeamSettings::kMostBeams);
  check_range<float>("temperature", options.temperature, 0, kMaxTemperature);
  check_range<int>("top_k", options.top_k, 0, kMaxBatchTokens);
  check_range<float>("top_p", options.top_p, 0, 1);
  return {options.max_new_tokens, options.beams, options.temperature, options.top_k, options.top_p};
}

size_t batch_size(const v1::RunOptions& options, size_t fallback) {
  check_range<int>("batch", options.batch, 1, kMaxBatchTokens);
  return options.batch ? *options.batch : fallback;
}

}  // namespace floorline
