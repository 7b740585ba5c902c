#include <fmt/ranges.h>

#include "base/printable.h"
#include "bench/cli/commands.h"
#include "bench/measure/ceilings.h"
#include "bench/measure/effects.h"
#include "bench/measure/environment.h"
#include "bench/output/console.h"
#include "bench/result/describe.h"
#include "bench/result/json.h"
#include "engine/runtime/cost.h"
#include "kernels/cpu/bf16_unit.h"
#include "kernels/nvidia_libraries.h"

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
      fact("cpu", fmt::format("{}, {}, {}", cpu.name, format_count(cpu.threads, "thread"), sizes_of(cpu))) +
      fact("bf16_unit", std::string(name_in(cpu::kBf16UnitNames, cpu.bf16_unit)));
  if (device.kind == DeviceKind::kCuda)
    text += fact("gpu", fmt::format("{}, sm_{}, {}, {}", device.name, device.compute_capability,
                                    format_count(device.multiprocessors, "multiprocessor"), sizes_of(device)));
  if (!why_no_gpu.empty()) text += fact("gpu", why_no_gpu);
  for (const auto& [name, version] : environment.versions) text += fact(name, version);
  for (const NvidiaLibrary& library : libraries)
    if (!environment.versions.contains(library.name))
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

std::string info_json(const Environment& environment, const std::string& why_no_gpu,
                      const std::vector<NvidiaLibrary>& libraries, const Network* network) {
  Json json = new_document("info", environment);
  json["why_no_gpu"] = text_or_null(why_no_gpu);
  for (const auto& [name, why_missing] : libraries) json["why_no_" + name] = text_or_null(why_missing);
  if (network)
    json["model"] = {{"model_type", network->model_type},      {"head", name_in(kHeadNames, network->head)},
                     {"params", count_params(network->graph)}, {"vocabulary", network->vocabulary.value},
                     {"max_length", network->positions.value}, {"labels", network->labels}};
  if (network && network->images) {
    const auto [channels, height, width] = network->images->shape;
    json["model"]["image"] = {channels, height, width};
  }
  return to_text(json, 1);
}

}  // namespace

void info_command(const Request& request) {
  const auto [device, why_no_gpu, passed_over_gpu] = choose_device(request.execution.device, request.execution.threads);
  check_effects_on(device->info(), request);
  std::optional<LoadedModel> loaded;
  if (!request.models.empty()) loaded = announce_model(request, device);
  const Network* network = loaded ? &loaded->model->network() : nullptr;

  const Environment environment =
      describe_environment(*device, request.command_line,
                           CeilingKeeper(*device, request.precision(), note).current(request.timing.remeasure));
  const std::vector<NvidiaLibrary> libraries = find_nvidia_libraries();
  print(request.output.json ? info_json(environment, why_no_gpu, libraries, network)
                            : machine_text(environment, why_no_gpu, libraries, request.precision()) +
                                  (network ? model_text(*network) : ""));
}

}  // namespace floorline
