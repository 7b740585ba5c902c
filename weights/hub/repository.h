#pragma once

#include <memory>

#include "weights/hub/name.h"
#include "weights/model_files.h"

namespace floorline::hub {

// The files of one commit: the one that the revision stands for now, or the cached one if the hub does not say so in
// time. Beyond that, the hub is asked only about files of which the cache knows nothing.
std::unique_ptr<ModelFiles> open_repository(const Name& name, DownloadProgress progress);

}  // namespace floorline::hub
