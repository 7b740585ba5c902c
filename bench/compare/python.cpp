#include "bench/compare/python.h"

#include <unistd.h>

#include <fstream>

#include "base/embedded_file.h"
#include "base/environment_variables.h"
#include "base/error.h"
#include "base/json_mapping.h"
#include "base/process.h"
#include "base/whole_file.h"
#include "bench/request/modes.h"

namespace floorline {

std::span<const EmbeddedFile> baseline_files();  // cmake/Embed.cmake defines it.

namespace {

namespace fs = std::filesystem;

constexpr double kLookingSeconds = 30;
constexpr const char* kPackages = "torch, transformers and safetensors";

// It imports none of them, which would take seconds.
constexpr const char* kLookForPackages = R"(
import sys
del sys.path[0]
import importlib.util, json, os, platform, re
found = sys.version_info >= (3, 10) and all(map(importlib.util.find_spec, ["torch", "transformers", "safetensors"]))
versions = {"python": platform.python_version()}
if found:
    from importlib.metadata import distributions
    for package in distributions():
        versions.setdefault(str(package.name).lower(), str(package.version))
too_old = [name + " " + versions[name] for name, oldest in (("torch", [2, 4]), ("transformers", [4, 45]))
           if name in versions and list(map(int, re.findall(r"\d+", versions[name]))) < oldest]
os.write(3, json.dumps({"found": found, "too_old": " and ".join(too_old), "versions": versions}).encode() + b"\n")
os.read(3, 99)
)";

// Null if it does not say.
Json look_for_packages(const fs::path& program, const fs::path& scratch) {
  try {
    Worker python({.file = program, .arguments = {program, "-c", kLookForPackages}}, scratch);
    return python.ask(Json::object(), kLookingSeconds);
  } catch (const Error&) {
    return {};
  }
}

fs::path check_given(const std::string& given, const fs::path& scratch, Json& packages) {
  std::error_code absent;
  const fs::path named = fs::is_directory(given, absent) ? fs::path(given) / "bin/python" : fs::path(given);
  const fs::path program = named.has_parent_path() ? named : find_program(named, first_set({"PATH"})).value_or(named);
  if (access(program.c_str(), X_OK) != 0) fail("--python: {} is not a program that can be run.", program.string());
  packages = look_for_packages(program, scratch);
  if (field(packages, "found") == false)
    fail("--python: {} must be Python 3.10 or later, with {}. Install them with its pip.", given, kPackages);
  return program;
}

// One that is too old is not passed over, as the next one's PyTorch would not be the user's.
fs::path find_python(const fs::path& scratch, Json& packages) {
  std::vector<fs::path> candidates;
  for (const fs::path& environment : {first_path({"VIRTUAL_ENV"}), first_path({"FLOORLINE_VENV"}),
                                      fs::read_symlink("/proc/self/exe").replace_filename("venv")})
    if (!environment.empty()) candidates.push_back(environment / "bin/python");
  for (const char* name : {"python3", "python"})
    if (const std::optional<fs::path> found = find_program(name, first_set({"PATH"}))) candidates.push_back(*found);
  for (const fs::path& candidate : candidates) {
    packages = look_for_packages(candidate, scratch);
    if (field(packages, "found") == true) return candidate;
  }
  fail(
      "no Python with {} was found. Install them with pip, or name one with --python. In a checkout, \"scripts/run "
      "compare\" sets one up.",
      kPackages);
}

}  // namespace

Python::Python(const std::string& given, const fs::path& scratch, OnOutput on_output)
    : program_(given.empty() ? find_python(scratch, packages_) : check_given(given, scratch, packages_)),
      sources_(scratch / "python"),
      on_output_(std::move(on_output)) {
  if (const std::string old = text_at(packages_, "too_old"); !old.empty())
    fail("{} has {}, and the oldest that work are torch 2.4 and transformers 4.45. Upgrade with its pip{}.",
         given.empty() ? program_.string() : "--python: " + given, old,
         given.empty() ? ", or name another with --python" : "");
  make_folder(sources_ / "baselines");
  for (const auto& [name, text] : baseline_files())
    write_file(sources_ / (name == "train_mnist.py" ? "" : "baselines") / name, text);
}

// ONNX Runtime's package has a name for each device, and its exporter's version decides its graph.
std::optional<Versions> Python::versions(const std::vector<std::string>& modes) const {
  const auto is_run = [&](const std::string& package) {
    return package == "python" || package == "torch" || package == "transformers" ||
           std::ranges::any_of(modes, [&](const std::string& mode) {
             return (mode.starts_with("onnxruntime") && package.starts_with("onnx")) ||
                    (mode == "openvino" && package == "openvino") ||
                    (find_mode(mode)->is_compiled && package.starts_with("triton"));
           });
  };
  auto versions = read_as<std::optional<Versions>>(field(packages_, "versions"));
  if (versions) std::erase_if(*versions, [&](const auto& entry) { return !is_run(entry.first); });
  return versions;
}

// The sources take the current folder's place on the module path. The mode is there for ps to show.
Program Python::command(std::string_view mode, int threads) const {
  return {.file = program_,
          .arguments = {program_, "-c", "import sys; sys.path[0] = sys.argv[1]; import baselines.__main__", sources_,
                        std::string(mode)},
          .variables = {fmt::format("OMP_NUM_THREADS={}", threads), fmt::format("MKL_NUM_THREADS={}", threads),
                        "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=0", "HF_HUB_OFFLINE=1"}};
}

std::unique_ptr<Worker> Python::fork_for(const Json& load, double limit_seconds, const fs::path& scratch) {
  if (!importer_ || importer_->process().has_ended())
    importer_.emplace(command("importer", load.at("threads")), sources_.parent_path(), on_output_);
  return std::make_unique<Worker>(*importer_, load, limit_seconds, scratch);
}

Json baseline_message(std::string_view mode, const Request& request, const Environment& environment,
                      const fs::path& inputs, const Json& outputs) {
  const bool on_gpu = environment.device.kind == DeviceKind::kCuda && !environment.device.emulated;
  return {{"do", "load"},
          {"mode", mode},
          {"dtype", name_in(kPrecisionNames, request.precision())},
          {"device", on_gpu ? fmt::format("cuda:{}", request.execution.device.gpu) : "cpu"},
          {"threads", request.execution.threads > 0 ? request.execution.threads : environment.cpu.threads},
          {"backward", request.trains()},
          {"dropout", request.execution.dropout},
          {"new_tokens", request.new_tokens()},
          {"inputs", inputs},
          {"outputs", outputs},
          {"scratch", inputs.parent_path()}};
}

}  // namespace floorline
