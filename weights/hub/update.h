#pragma once

#include <string>
#include <vector>

#include "weights/hub/cache.h"
#include "weights/hub/remote.h"
#include "weights/model_files.h"

namespace floorline::hub {

struct Update {
  Remote& remote;
  const std::vector<Cache>& caches;  // The first is updated, to have what they all have of the old commit.
  std::string revision;
  std::string old_commit;
  std::string new_commit;
  const DownloadProgress& progress;
};

// Fetches the new commit's version of what is cached of the old one, and only then moves the revision's reference: so
// whatever ran offline before still does. The reference stays if something has no counterpart that floorline would
// download, such as a changed ONNX export. Throws where the hub fails or the cache cannot be written.
void carry_out(const Update& update);

bool has_safetensors(const Cache& cache, const std::string& commit);

}  // namespace floorline::hub
