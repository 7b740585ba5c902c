#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weights/model_files.h"
#include "weights/weight_source.h"

namespace floorline {

// Weights are read for each new plan, long after they were opened, so they come from a snapshot of their files. A
// process that makes its plans at once calls this to save the copy. A read then throws if its file was written to.
void read_weights_in_place();

struct CheckpointParts {
  std::string file;  // If it is not the usual one: a .safetensors file, or an index.
  // Modules that keep a model.safetensors of their own. Its tensors' names get the module's in front.
  std::vector<std::pair<std::string, const ModelFiles*>> modules;
};

// Opens model.safetensors, or the shards that model.safetensors.index.json lists. A name matches with or without
// `base_prefix` (such as "bert") and its dot, and the old LayerNorm.gamma and .beta match .weight and .bias.
std::unique_ptr<WeightSource> open_checkpoint(const ModelFiles& files, const std::string& base_prefix,
                                              const CheckpointParts& parts = {});

// Opens one file of a PyTorch state_dict, for a model that has no config.
std::unique_ptr<WeightSource> open_state_dict(const std::filesystem::path& path);

}  // namespace floorline
