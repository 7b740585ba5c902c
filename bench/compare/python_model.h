#pragma once

#include <filesystem>

#include "base/json_value.h"
#include "engine/models/loaded_network.h"

namespace floorline {

// The part of a baseline's request that says which model to load. Each side reads a checkpoint for itself, so that the
// outputs check floorline's reading of it too. The weights that transformers would not find there go into `folder`:
// random ones, a seeded head, and those of the modules after an embedding model's transformer.
Json describe_for_python(const ModelSource& source, const NetworkOptions& options, const std::filesystem::path& folder);

}  // namespace floorline
