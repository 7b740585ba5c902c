#pragma once

#include <filesystem>
#include <optional>

#include "bench/cli/file_claim.h"
#include "bench/cli/options.h"
#include "bench/sweep/record.h"

namespace floorline {

// Keeps a sweep's finished points where a later run of the same command finds them: in --output, or without one in the
// cache folder, until the sweep has ended.
class SweepSaver {
 public:
  // Gives `record` the points that were saved before, if they still have the fingerprint of their model in
  // `fingerprints`. Throws where going on would lose another sweep's.
  SweepSaver(const Options& options, SweepRecord& record, const Json& fingerprints);

  void save_progress();
  void finish(const Json& document) const;

 private:
  void claim_file_in_cache();
  void resume(const Json& fingerprints);
  void check_no_other_writer() const;

  const Options& options_;
  SweepRecord& record_;
  std::filesystem::path file_;
  bool is_output_;
  std::filesystem::file_time_type written_at_;
  std::optional<FileClaim> claim_;  // Of a file in the cache.
};

}  // namespace floorline
