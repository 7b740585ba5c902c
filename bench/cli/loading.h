#pragma once

#include <memory>
#include <optional>
#include <string>

#include "bench/cli/options.h"
#include "bench/measure/achieved.h"
#include "engine/models/loaded_network.h"

namespace floorline {

// Opens the device, and says what "auto" chose and whether it is the emulator.
std::shared_ptr<const Device> announce_device(const Options& options);

// From the cache, or measured and put there. None for the emulator.
std::optional<Ceilings> ceilings_of(const Device& device, const Options& options);

// `known`, or higher ones if the runs have beaten those.
std::optional<Ceilings> ceilings_after(const Achieved& runs, const std::optional<Ceilings>& known, const Device& device,
                                       Precision precision);

void warn(const std::string& warning);

// Loads the plugins, and reads --kernels.
KernelChoice kernel_choice(const Options& options, const DeviceInfo& device,
                           const TuningCache::Warn& on_warning = warn);

TuningOptions tuning_options(Tuning mode);  // With the user's cache, and a line for each shape that is timed.

enum class Purpose { kMeasure, kAnswer };

NetworkOptions network_options(const Options& options, Purpose purpose = Purpose::kMeasure);

// Loads it, and says what its checkpoint lacks or has to spare.
LoadedNetwork announce_network(const ModelSource& source, const Options& options, Purpose purpose = Purpose::kMeasure);

struct LoadedModel {
  ModelSource source;
  std::shared_ptr<const Model> model;
  Setup setup;
};

LoadedModel load_model(const std::string& name, std::shared_ptr<const Device> device, const Options& options,
                       Purpose purpose = Purpose::kMeasure);

}  // namespace floorline
