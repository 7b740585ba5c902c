#include "bench/output/sweep_saver.h"

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/whole_file.h"
#include "bench/result/describe.h"
#include "bench/result/json.h"
#include "bench/result/result_file.h"

namespace floorline {
namespace {

// A relative name is another model in another folder.
std::filesystem::path file_in_cache(const Request& request, const SweepRecord& record) {
  const Shard shard = request.sweep.shard.value_or(Shard{});
  const Json key{request.command_line.front(),
                 name_in(kCommandNames, request.command),
                 std::filesystem::current_path(),
                 record.plan().options,
                 json_of(record.plan().points),
                 shard.number,
                 shard.count};
  return cache_folder() / fmt::format("sweep-{:016x}.json", std::hash<std::string>()(to_text(key)));
}

}  // namespace

SweepSaver::SweepSaver(const Request& request, SweepRecord& record,
                       const std::map<std::string, Fingerprint>& fingerprints)
    : request_(request), record_(record) {
  std::error_code absent;
  is_output_ = !request.output.file.empty() && !std::filesystem::is_other(request.output.file, absent);
  file_ = is_output_ ? std::filesystem::path(request.output.file) : file_in_cache(request, record);
  if (!is_output_) claim_file_in_cache();
  written_at_ = std::filesystem::last_write_time(file_, absent);
  if (!request.sweep.restart && std::filesystem::exists(file_, absent)) resume(fingerprints);
}

// The same command may run twice at once, and then only the first keeps its points there.
void SweepSaver::claim_file_in_cache() {
  std::error_code unwritable;  // Saving says so.
  std::filesystem::create_directories(file_.parent_path(), unwritable);
  if (!unwritable && !claim_.emplace(file_).is_held()) file_.clear();
}

void SweepSaver::resume(const std::map<std::string, Fingerprint>& fingerprints) {
  const bool is_asked = request_.sweep.resume;
  Result saved;
  try {
    saved = read_result(file_);
  } catch (const Error&) {
    if (is_asked) throw;  // Otherwise it is only a file to be replaced.
  }
  if (!is_asked && !saved.is_unfinished()) return;

  if (const std::optional<std::string> objection = record_.objection_to(saved))
    fail("{} holds a sweep that this one would replace: {}. Name another --output, or discard them with --restart.",
         file_.string(), *objection);
  std::map<std::string, int> outdated;  // By what has changed.
  const size_t taken = record_.take_from(saved, [&](const Measurement& point) {
    const std::string changes =
        describe_changes(point.fingerprint, fingerprints.at(saved.sweep->points[*point.point].model));
    if (!changes.empty()) ++outdated[changes];
    return changes.empty() && !(is_asked && point.error);
  });
  for (const auto& [changes, points] : outdated)
    request_.listener.note(
        fmt::format("measuring {} again, since {} changed", format_count(points, "saved point"), changes));
  if (taken > 0)
    request_.listener.note(fmt::format("resuming with {} from {}; --restart would measure them again",
                                       format_count(taken, "point"), saved.environment.date));
}

// A claim reaches only this machine's processes, and a cluster's machines share their folders.
void SweepSaver::check_no_other_writer() const {
  std::error_code absent;
  const auto written_at = std::filesystem::last_write_time(file_, absent);
  if (is_output_ && !absent && written_at != written_at_)
    fail("--output {}: another process has written this file meanwhile. Give each its own.", file_.string());
}

void SweepSaver::save_progress() {
  if (file_.empty() || record_.points_left().empty()) return;
  try {
    if (!is_output_) make_folder(file_.parent_path());
    check_no_other_writer();
    write_file(file_, result_json(record_.result()));
    std::error_code absent;
    written_at_ = std::filesystem::last_write_time(file_, absent);
  } catch (const Error& error) {
    if (is_output_) throw;
    request_.listener.note(
        fmt::format("finished points are not being saved: {} --output names a file for them.", error.what()));
    file_.clear();
  }
}

void SweepSaver::drop_saved_progress() const {
  std::error_code absent;
  if (!is_output_) std::filesystem::remove(file_, absent);
}

}  // namespace floorline
