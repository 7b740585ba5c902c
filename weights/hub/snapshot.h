#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weights/hub/absences.h"
#include "weights/hub/cache.h"
#include "weights/hub/remote.h"
#include "weights/model_files.h"

namespace floorline::hub {

// The files of one commit: what the caches know of each, and what the hub adds to that.
class Snapshot {
 public:
  // All of `caches` are read, and the first is written.
  Snapshot(Remote& remote, std::vector<Cache> caches, std::string commit);

  const std::string& commit() const { return commit_; }

  std::optional<std::filesystem::path> find_cached(std::string_view file) const;
  Absence absence(std::string_view file) const;

  // These two ask the hub, and throw Unavailable. The first gives nothing for a file that is absent, and records that.
  std::optional<Blob> describe(std::string_view file, const Patience& patience = {});
  std::filesystem::path fetch(std::string_view file, const Blob& blob, const DownloadProgress& progress) const;

 private:
  AbsenceRecord record_in(const Cache& cache, std::string_view file) const;
  bool is_unlisted(std::string_view file) const { return listing_ && !listing_->contains(file); }

  Remote* remote_;
  std::vector<Cache> caches_;
  std::string commit_;
  std::optional<FileNames> listing_;
  bool asked_for_listing_ = false;
  FileNames not_served_;  // Those with a bare 404 in this run.
};

}  // namespace floorline::hub
