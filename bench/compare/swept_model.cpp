#include "base/error.h"
#include "bench/compare/sweep.h"
#include "bench/measure/environment.h"
#include "bench/result/describe.h"
#include "weights/hub/checkpoint_files.h"

namespace floorline {

SweptModel::SweptModel(const std::string& name, const Request& request)
    : request_(request), source_(name, request.listener.download) {
  LoadedNetwork loaded = load_network(source_, request.network);
  std::ranges::for_each(loaded.notices, request.listener.note);
  network_ = std::move(loaded.network);
  Workloads workloads(request.input, source_, network_, batching_for(request));
  shapes_ = workloads.shapes();
  if (request.input.is_random()) return;
  given_ = workloads.next();
  note_cut_texts(given_->texts, request.listener);
  given_->texts = {};  // They point into `workloads`.
  shapes_ = {given_->shape()};
}

Batch SweptModel::batch_of(const Point& point) const {
  const RandomExtras& extras = request_.input.random;
  return given_ ? given_->batch
                : random_batch(network_, point.batch, point.seq, {extras.mask, extras.labels || request_.trains()});
}

const Fingerprint& SweptModel::fingerprint(const std::optional<Versions>& baselines) {
  std::vector<std::filesystem::path> files = files_of_model(source_.local_name());
  files.insert(files.end(), request_.execution.plugins.begin(), request_.execution.plugins.end());
  WritingTimes now;
  std::error_code absent;
  for (const std::filesystem::path& file : files) now[file] = std::filesystem::last_write_time(file, absent);
  if (std::exchange(written_at_, now) == now && fingerprint_) return *fingerprint_;

  Fingerprint present = take_fingerprint(source_, request_);
  present.baselines = baselines;
  if (const std::string changes = describe_changes(fingerprint_.value_or(present), present); !changes.empty())
    fail("{}: {} changed during the sweep. Run it again, and it measures the earlier points anew.", source_.name(),
         changes);
  return fingerprint_.emplace(present);
}

}  // namespace floorline
