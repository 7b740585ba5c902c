#pragma once

#include <memory>
#include <string>

#include "weights/model_files.h"

namespace floorline {

// `model` is a folder or a hub name: owner/name[@revision], or an old short name such as bert-base-uncased.
std::unique_ptr<ModelFiles> open_model_files(const std::string& model, DownloadProgress progress = {});

}  // namespace floorline
