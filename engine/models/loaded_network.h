#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/models/network.h"
#include "engine/models/source.h"
#include "kernels/precision.h"

namespace floorline {

struct NetworkOptions {
  std::optional<Head> head;
  bool random_weights = false;
  bool seeds_missing_head = false;  // For measuring, where the answer does not count.
};

struct LoadedNetwork {
  Network network;
  std::unique_ptr<WeightSource> weights;
  std::vector<Parameter> parameters;  // All that it reads.
  std::vector<std::string> seeded;    // The names of those that the checkpoint lacks.
  std::vector<std::string> notices;   // Where the checkpoint and the network do not match, or the hub failed.
};

// Where the weights are to go.
struct Destination {
  const DeviceInfo& device;
  Precision precision;
};

// Builds the network that a model's files describe, and opens its weights. Those that are too large for the destination
// are refused by the config alone, before any is downloaded or read.
LoadedNetwork load_network(const ModelSource& source, const NetworkOptions& options,
                           std::optional<Destination> destination = {});

}  // namespace floorline
