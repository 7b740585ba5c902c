#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "bench/sweep/worker.h"

namespace floorline {

// A Python that has PyTorch, and a copy of the baselines for it to run.
class Python {
 public:
  // With no `given` one: the first that has the packages, of the active environment's, the one that scripts/run sets
  // up, and those on the PATH. Throws if there is none, or if its packages are too old.
  Python(const std::string& given, const std::filesystem::path& scratch, OnOutput on_output);

  Json versions(const std::vector<std::string>& modes) const;  // Of Python, and of the packages that these run.

  WorkerCommand command(std::string_view mode, int threads) const;

  // A worker for this "load" request. It is forked from one Python that has imported the packages and runs nothing, so
  // it starts at once, and inherits no profiler, compiled code or memory from an earlier point.
  std::unique_ptr<Worker> fork_for(const Json& load, double limit_seconds, const std::filesystem::path& scratch);

 private:
  std::filesystem::path program_;
  std::filesystem::path sources_;
  OnOutput on_output_;
  std::optional<Worker> importer_;
};

}  // namespace floorline
