#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "weights/hub/cache.h"
#include "weights/hub/remote.h"
#include "weights/model_files.h"

namespace floorline::hub {

struct Download {
  Remote& remote;
  const Cache& cache;
  std::string commit;
  std::string_view file;
  Blob blob;
  const DownloadProgress& progress;
};

// Brings a file into the cache, and returns its place there. Its bytes take the blob's name only once they have been
// checked. Other processes may do the same at once.
std::filesystem::path complete(const Download& download);

}  // namespace floorline::hub
