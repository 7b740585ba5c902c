#pragma once

#include <floorline/model.h>

#include <memory>

#include "engine/models/source.h"
#include "engine/runtime/device_choice.h"
#include "engine/runtime/generator.h"

namespace floorline {

// The public options, checked and put in the engine's terms.

ChosenDevice device_for(const v1::LoadOptions& options);  // Warns if "auto" passes over a GPU.
ModelOptions model_options_for(const v1::LoadOptions& options, const DeviceInfo& device);
std::shared_ptr<const Model> open_model(const ModelSource& source, const v1::LoadOptions& options,
                                        std::shared_ptr<const Device> device);

GenerationChoices generation_choices(const v1::RunOptions& options);
size_t batch_size(const v1::RunOptions& options, size_t fallback);

}  // namespace floorline
