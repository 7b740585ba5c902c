#include "bench/compare/python.h"

#include <unistd.h>

#include <fstream>

#include "base/environment_variables.h"
#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/process.h"
#include "bench/compare/modes.h"
#include "bench/embedded.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

constexpr double kLookingSeconds = 30;
constexpr const char* kPackages = "torch, transformers and safetensors";
constexpr const char* kOldest = "torch 2.4 and transformers 4.45";

// It imports none of them, which would take seconds.
constexpr const char* kLookForPackages = R"(
import sys
del sys.path[0]
import importlib.util, json, os, re
found = sys.version_info >= (3, 10) and all(map(importlib.util.find_spec, ["torch", "transformers", "safetensors"]))
too_old = []
if found:
    from importlib.metadata import distributions
    for name, oldest in (("torch", [2, 4]), ("transformers", [4, 45])):
        version = next((package.version for package in distributions(name=name)), None)
        if version and list(map(int, re.findall(r"\d+", version))) < oldest:
            too_old.append(name + " " + version)
os.write(3, json.dumps({"found": found, "too_old": " and ".join(too_old)}).encode() + b"\n")
os.read(3, 99)
)";

constexpr const char* kListVersions = R"(
import sys
del sys.path[0]
import importlib.metadata, json, os, platform
prefixes, found = tuple(json.loads(os.read(3, 999))["prefixes"]), {"python": platform.python_version()}
for package in importlib.metadata.distributions():
    if (name := str(package.name).lower()).startswith(prefixes) or name in ("torch", "transformers"):
        found.setdefault(name, package.version)
os.write(3, json.dumps({"versions": found}, sort_keys=True).encode() + b"\n")
os.read(3, 1)
)";

// Null if it does not say.
Json look_for_packages(const fs::path& program, const fs::path& scratch) {
  try {
    Worker python({.program = program, .arguments = {program, "-c", kLookForPackages}}, scratch);
    return python.ask(Json::object(), kLookingSeconds);
  } catch (const Error&) {
    return {};
  }
}

fs::path check_given(const std::string& given, const fs::path& scratch) {
  std::error_code absent;
  const fs::path named = fs::is_directory(given, absent) ? fs::path(given) / "bin/python" : fs::path(given);
  const fs::path program = named.has_parent_path() ? named : find_program(named, first_set({"PATH"})).value_or(named);
  if (access(program.c_str(), X_OK) != 0) fail("--python: {} is not a program that can be run.", program.string());
  const Json packages = look_for_packages(program, scratch);
  if (field(packages, "found") == false)
    fail("--python: {} must be Python 3.10 or later, with {}. Install them with its pip.", given, kPackages);
  if (const std::string old = text_at(packages, "too_old"); !old.empty())
    fail("--python: {} has {}, and the oldest that work are {}. Upgrade with its pip.", given, old, kOldest);
  return program;
}

// One that is too old is not passed over, as the next one's PyTorch would not be the user's.
fs::path find_python(const fs::path& scratch) {
  std::vector<fs::path> candidates;
  for (const fs::path& environment : {first_path({"VIRTUAL_ENV"}), first_path({"FLOORLINE_VENV"}),
                                      fs::read_symlink("/proc/self/exe").replace_filename("venv")})
    if (!environment.empty()) candidates.push_back(environment / "bin/python");
  for (const char* name : {"python3", "python"})
    if (const std::optional<fs::path> found = find_program(name, first_set({"PATH"}))) candidates.push_back(*found);
  for (const fs::path& candidate : candidates) {
    const Json packages = look_for_packages(candidate, scratch);
    if (field(packages, "found") != true) continue;
    if (const std::string old = text_at(packages, "too_old"); !old.empty())
      fail("{} has {}, and the oldest that work are {}. Upgrade with its pip, or name another with --python.",
           candidate.string(), old, kOldest);
    return candidate;
  }
  fail(
      "no Python with {} was found. Install them with pip, or name one with --python. In a checkout, \"scripts/run "
      "compare\" sets one up.",
      kPackages);
}

}  // namespace

Python::Python(const std::string& given, const fs::path& scratch, OnOutput on_output)
    : program_(given.empty() ? find_python(scratch) : check_given(given, scratch)),
      sources_(scratch / "python"),
      on_output_(std::move(on_output)) {
  make_folder(sources_ / "baselines");
  for (const auto& [name, text] : baseline_files())
    write_file(sources_ / (name == "train_mnist.py" ? "" : "baselines") / name, text);
}

// ONNX Runtime's package has a name for each device, and its exporter's version decides its graph.
Json Python::versions(const std::vector<std::string>& modes) const {
  Json prefixes = Json::array();
  for (const std::string& mode : modes) {
    if (mode.starts_with("onnxruntime")) prefixes.push_back("onnx");
    if (find_mode(mode)->is_compiled) prefixes.push_back("triton");
  }
  try {
    Worker python({.program = program_, .arguments = {program_, "-c", kListVersions}}, sources_.parent_path());
    return field(python.ask({{"prefixes", prefixes}}, kLookingSeconds), "versions");
  } catch (const Error&) {
    return {};  // Each baseline's row will say what is wrong with this Python.
  }
}

// The sources take the current folder's place on the module path. The mode is there for ps to show.
WorkerCommand Python::command(std::string_view mode, int threads) const {
  return {.program = program_,
          .arguments = {program_, "-c", "import sys; sys.path[0] = sys.argv[1]; import baselines.__main__", sources_,
                        std::string(mode)},
          .variables = {fmt::format("OMP_NUM_THREADS={}", threads), fmt::format("MKL_NUM_THREADS={}", threads),
                        "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE=0", "HF_HUB_OFFLINE=1"},
          .on_output = on_output_};
}

std::unique_ptr<Worker> Python::fork_for(const Json& load, double limit_seconds, const fs::path& scratch) {
  if (!importer_ || importer_->has_ended())
    importer_.emplace(command("importer", load.at("threads")), sources_.parent_path());
  return std::make_unique<Worker>(*importer_, load, limit_seconds, scratch);
}

}  // namespace floorline
