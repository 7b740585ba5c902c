#pragma once

#include <functional>
#include <string>

#include "engine/passes/kernel_choice.h"
#include "kernels/workbench/tuner.h"

namespace floorline {

// How a model runs, whatever the batch. The model and its plans share one, so any pass or runner can read an option.
struct ModelOptions {
  Precision precision = Precision::kFp32;
  bool fuse = true;
  KernelChoice kernels;
  TuningOptions tuning;
  KernelOptions kernel_options;
  // Told of each variant that is dropped for a fault, and of trouble with the tuning cache.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

}  // namespace floorline
