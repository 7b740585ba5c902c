#include "bench/cli/swept_work.h"

#include "base/error.h"
#include "bench/cli/checkpoint_files.h"
#include "bench/cli/loading.h"
#include "bench/report/json_parts.h"
#include "bench/results/result_file.h"

namespace floorline {

SweptWork::SweptWork(const ModelSource& source, const Options& options, Json baseline_versions)
    : source_(source),
      options_(options),
      baseline_versions_(std::move(baseline_versions)),
      written_at_(writing_times()),
      fingerprint_(read_fingerprint()) {}

void SweptWork::check_unchanged() {
  if (const WritingTimes now = writing_times(); std::exchange(written_at_, now) == now) return;
  if (const std::string changes = describe_changes(fingerprint_, read_fingerprint()); !changes.empty())
    fail("{}: {} changed during the sweep. Run it again, and it measures the earlier points anew.", source_.name(),
         changes);
}

SweptWork::WritingTimes SweptWork::writing_times() const {
  std::vector<std::filesystem::path> files = files_of_model(source_.local_name());
  files.insert(files.end(), options_.plugins.begin(), options_.plugins.end());
  WritingTimes times;
  std::error_code absent;
  for (const std::filesystem::path& file : files) times[file] = std::filesystem::last_write_time(file, absent);
  return times;
}

Json SweptWork::read_fingerprint() const {
  return fingerprint_json(take_fingerprint(source_, network_options(options_), options_.plugins), baseline_versions_);
}

}  // namespace floorline
