#pragma once

#include "base/file_claim.h"
#include "bench/request/request.h"
#include "bench/result/sweep_record.h"

namespace floorline {

// Keeps a sweep's finished points where a later run of the same command finds them: in --output, or without one in the
// cache folder, until the sweep has ended.
class SweepSaver {
 public:
  // Gives `record` the points that were saved before, if they still have the fingerprint of their model in
  // `fingerprints`. Throws where going on would lose another sweep's.
  SweepSaver(const Request& request, SweepRecord& record, const std::map<std::string, Fingerprint>& fingerprints);

  void save_progress();
  void check_no_other_writer() const;
  void drop_saved_progress() const;  // Once the result is safe.

 private:
  void claim_file_in_cache();
  void resume(const std::map<std::string, Fingerprint>& fingerprints);

  const Request& request_;
  SweepRecord& record_;
  std::filesystem::path file_;
  bool is_output_;
  std::filesystem::file_time_type written_at_;
  std::optional<FileClaim> claim_;  // Of a file in the cache.
};

}  // namespace floorline
