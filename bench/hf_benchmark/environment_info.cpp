#include <fmt/chrono.h>

#include "bench/hf_benchmark/tables.h"
#include "bench/result/describe.h"

namespace floorline::hf {
namespace {

std::string truth(bool is_so) { return is_so ? "True" : "False"; }
std::string known(const Json& json, const auto&... keys) {
  return field(json, keys...).is_null() ? "N/A" : text_at(json, keys...);
}
std::string mebibytes_of(const DeviceInfo& device) { return std::to_string(device.memory_bytes >> 20); }

std::string framework_name(const Arguments& arguments) {
  return arguments.measures_pytorch() ? "PyTorch" : "floorline";
}

std::string framework_version(const Arguments& arguments, const Measurer& measurer) {
  return arguments.measures_pytorch() ? known(measurer.versions(), "torch") : measurer.machine().version;
}

bool uses_gpu(const Arguments& arguments, const Measurer& measurer) {
  return measurer.on_gpu() && !(arguments.measures_pytorch() && measurer.machine().device.emulated);
}

std::string plan_name(const Arguments& arguments, const Measurer& measurer) {
  if (arguments.measures_pytorch()) return arguments.torchscript ? "traced" : "eager";
  return !arguments.torchscript ? "unfused stream" : measurer.on_gpu() ? "fused CUDA graph" : "fused plan";
}

}  // namespace

EnvironmentInfo environment_info(const Arguments& arguments, const Measurer& measurer) {
  const Environment& machine = measurer.machine();
  const std::string& system = machine.system;
  const auto now = std::chrono::system_clock::now();
  const std::tm local = fmt::localtime(std::chrono::system_clock::to_time_t(now));
  const auto microseconds =
      std::chrono::duration_cast<std::chrono::microseconds>(now.time_since_epoch()).count() % 1'000'000;
  EnvironmentInfo info{{"transformers_version", known(measurer.versions(), "transformers")},
                       {"framework", framework_name(arguments)},
                       {"use_torchscript", truth(arguments.torchscript)},
                       {"framework_version", framework_version(arguments, measurer)},
                       {"python_version", known(measurer.versions(), "python")},
                       {"system", system.substr(0, system.find(' '))},
                       {"cpu", machine.cpu.name},
                       {"architecture", fmt::format("{}bit", 8 * sizeof(void*))},
                       {"date", fmt::format("{:%F}", local)},
                       {"time", fmt::format("{:%T}.{:06}", local, microseconds)},
                       {"fp16", truth(arguments.fp16)},
                       {"use_multiprocessing", truth(arguments.multi_process)},
                       {"only_pretrain_model", truth(arguments.only_pretrain_model)},
                       {"cpu_ram_mb", mebibytes_of(machine.cpu)},
                       {"use_gpu", truth(uses_gpu(arguments, measurer))}};
  if (uses_gpu(arguments, measurer))
    info.insert(info.end(), {{"num_gpus", "1"},
                             {"gpu", machine.device.name},
                             {"gpu_ram_mb", mebibytes_of(machine.device)},
                             {"gpu_power_watts", known(measurer.clocks(), "power_limit_watts")},
                             {"gpu_performance_state", known(measurer.clocks(), "performance_state")}});
  info.insert(info.end(), {{"use_tpu", truth(false)},
                           {"floorline_version", machine.version},
                           {"floorline_commit", machine.commit},
                           {"plan", plan_name(arguments, measurer)},
                           {"cpu_threads", std::to_string(machine.cpu.threads)}});
  return info;
}

std::string describe_subject(const Arguments& arguments, const Measurer& measurer) {
  const DeviceInfo& device = uses_gpu(arguments, measurer) ? measurer.machine().device : measurer.machine().cpu;
  return fmt::format("{} {} ({}) on {}", framework_name(arguments), framework_version(arguments, measurer),
                     plan_name(arguments, measurer), describe_device(device));
}

}  // namespace floorline::hf
