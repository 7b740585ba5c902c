#pragma once

#include <string>
#include <vector>

#include "engine/models/loaded_network.h"

namespace floorline {

// Checksums of what a command line names and does not pin down. Two results are of the same work only if these agree.
struct Fingerprint {
  std::string config;   // With those of an embedding model's modules.
  std::string weights;  // Of the values that the model reads, however they are stored; or "seeded".
  std::vector<std::string> plugins;
  std::string build;  // Of this program's file, since a commit's name misses edits and compiler flags.
};

// Reads every weight.
Fingerprint take_fingerprint(const ModelSource& source, const NetworkOptions& options,
                             const std::vector<std::string>& plugins);

}  // namespace floorline
