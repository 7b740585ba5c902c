#include <fmt/ranges.h>

#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/loading.h"
#include "bench/report/format.h"
#include "bench/report/json.h"

namespace floorline {
namespace {

std::string fact(std::string_view name, std::string_view value) {
  return fmt::format("{:<16} {}\n", name, printable(value));
}

std::string sizes_of(const DeviceInfo& device) {
  return fmt::format("{} of memory, {} of cache", format_scaled(device.memory_bytes, "B"),
                     format_scaled(device.cache_bytes, "B"));
}

std::string machine_text(const Environment& environment, const std::string& why_no_gpu,
                         const std::vector<NvidiaLibrary>& libraries, Precision precision) {
  const DeviceInfo &cpu = environment.cpu, &device = environment.device;
  std::string text =
      fact("floorline", fmt::format("{} ({})", environment.version, environment.commit)) +
      fact("system", environment.system) +
      fact("cpu", fmt::format("{}, {}, {}", cpu.name, format_count(cpu.threads, "thread"), sizes_of(cpu)));
  if (device.kind == DeviceKind::kCuda)
    text += fact("gpu", fmt::format("{}, sm_{}, {}, {}", device.name, device.compute_capability,
                                    format_count(device.multiprocessors, "multiprocessor"), sizes_of(device)));
  if (!why_no_gpu.empty()) text += fact("gpu", why_no_gpu);
  for (const auto& [name, version] : environment.versions) text += fact(name, version);
  for (const NvidiaLibrary& library : libraries)
    if (std::ranges::none_of(environment.versions, [&](const auto& known) { return known.first == library.name; }))
      text += fact(library.name, library.why_missing.empty() ? "found" : library.why_missing);
  if (const std::optional<Ceilings>& ceilings = environment.ceilings)
    text += fact("ceilings", fmt::format("{}, measured on the {} in {} at {}", format_ceilings(*ceilings),
                                         device.kind == DeviceKind::kCpu ? "CPU" : "GPU",
                                         name_in(kPrecisionNames, precision), ceilings->date));
  return text;
}

std::string input_text(const Network& network) {
  if (network.images) {
    const auto [channels, height, width] = network.images->shape;
    return fmt::format("images of {} x {} pixels, with {}", height, width, format_count(channels, "channel"));
  }
  return fmt::format("up to {}, from a vocabulary of {}", format_count(network.positions.value, "token"),
                     network.vocabulary.value);
}

std::string model_text(const Network& network) {
  return fact("model", fmt::format("{}, head {}, {}", network.model_type, name_in(kHeadNames, network.head),
                                   format_count(count_params(network.graph), "parameter"))) +
         fact("input", input_text(network)) +
         (network.labels.empty() ? "" : fact("labels", fmt::to_string(fmt::join(network.labels, ", "))));
}

}  // namespace

void info_command(const Options& options) {
  const auto [device, why_no_gpu, passed_over_gpu] = choose_device(options.device, options.threads);
  check_effects_on(device->info(), options);
  std::optional<LoadedModel> loaded;
  if (!options.models.empty()) loaded = load_model(options.models.front(), device, options);
  const Network* network = loaded ? &loaded->model->network() : nullptr;

  const Environment environment = describe_environment(*device, options.command_line, ceilings_of(*device, options));
  const std::vector<NvidiaLibrary> libraries = find_nvidia_libraries();
  print(options.json ? info_json(environment, why_no_gpu, libraries, network)
                     : machine_text(environment, why_no_gpu, libraries, options.precision) +
                           (network ? model_text(*network) : ""));
}

}  // namespace floorline
