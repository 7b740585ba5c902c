#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/compare/python.h"
#include "bench/compare/rounds.h"
#include "bench/sweep/job.h"

namespace floorline {

inline constexpr double kUsualTimeoutSeconds = 600;

struct ComparisonOptions {
  std::vector<std::string> against;
  Python* python = nullptr;  // Null if no baseline needs one.
  Json python_load;          // What a baseline's request has besides the job's.
  bool ladder = true;
  bool on_gpu = false;
  bool is_emulated = false;  // Then the baselines run on the CPU, and only outputs are compared.
  bool backward = false;
  bool dropout = false;  // Then outputs are not compared with a baseline's, whose draws are its own.
  RoundOptions rounds;   // Only its counts.
  std::optional<std::filesystem::path> trace_folder;
};

// floorline's result, with the baselines beside it, and the ladder if "eager" is among them. Throws only if floorline
// itself cannot run.
Json compare_point(const Job& job, const ComparisonOptions& options);

}  // namespace floorline
