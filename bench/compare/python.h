#pragma once

#include "base/worker.h"
#include "bench/request/request.h"

namespace floorline {

// A Python that has PyTorch, and a copy of the baselines for it to run.
class Python {
 public:
  // With no `given` one: the first that has the packages, of the active environment's, the one that scripts/run sets
  // up, and those on the PATH. Throws if there is none, or if its packages are too old.
  Python(const std::string& given, const std::filesystem::path& scratch, OnOutput on_output);

  std::optional<Versions> versions(
      const std::vector<std::string>& modes) const;  // Of Python, and of the packages that these run.

  Program command(std::string_view mode, int threads) const;

  // A worker for this "load" request. It is forked from one Python that has imported the packages and runs nothing, so
  // it starts at once, and inherits no profiler, compiled code or memory from an earlier point.
  std::unique_ptr<Worker> fork_for(const Json& load, double limit_seconds, const std::filesystem::path& scratch);

 private:
  Json packages_;  // What it said of them. Null if it did not, and then each baseline's row says what is wrong.
  std::filesystem::path program_;
  std::filesystem::path sources_;
  OnOutput on_output_;
  std::optional<Worker> importer_;
};

// A baseline's "load", but for the part that says which model. `outputs` are the names of floorline's.
Json baseline_message(std::string_view mode, const Request& request, const Environment& environment,
                      const std::filesystem::path& inputs, const Json& outputs);

// That part. Each side reads a checkpoint for itself, so that the
// outputs check floorline's reading of it too. The weights that transformers would not find there go into `folder`:
// random ones, a seeded head, and those of the modules after an embedding model's transformer.
Json describe_for_python(const ModelSource& source, const NetworkOptions& options, const std::filesystem::path& folder);

}  // namespace floorline
