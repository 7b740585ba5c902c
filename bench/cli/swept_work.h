#pragma once

#include <filesystem>
#include <map>

#include "base/json_value.h"
#include "bench/cli/options.h"
#include "engine/models/source.h"

namespace floorline {

// One model's fingerprint in a sweep. Each point's workers read the files anew, so it holds only while they stay as
// they were.
class SweptWork {
 public:
  SweptWork(const ModelSource& source, const Options& options, Json baseline_versions);

  const Json& fingerprint() const { return fingerprint_; }
  void check_unchanged();

 private:
  using WritingTimes = std::map<std::filesystem::path, std::filesystem::file_time_type>;

  WritingTimes writing_times() const;
  Json read_fingerprint() const;

  const ModelSource& source_;
  const Options& options_;
  Json baseline_versions_;
  WritingTimes written_at_;
  Json fingerprint_;
};

}  // namespace floorline
