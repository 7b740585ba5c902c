#include "bench/cli/sweep_saver.h"

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/measure/ceiling_cache.h"
#include "bench/report/format.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

// A relative name is another model in another folder.
std::filesystem::path file_in_cache(const Options& options, const SweepRecord& record) {
  const Shard shard = options.shard.value_or(Shard{});
  const Json key{options.command_line[0],
                 options.command_line[1],
                 std::filesystem::current_path(),
                 record.options(),
                 record.points(),
                 shard.number,
                 shard.count};
  return cache_folder() / fmt::format("sweep-{:016x}.json", std::hash<std::string>()(to_text(key)));
}

}  // namespace

SweepSaver::SweepSaver(const Options& options, SweepRecord& record, const Json& fingerprints)
    : options_(options), record_(record) {
  std::error_code absent;
  is_output_ = !options.output_file.empty() && !std::filesystem::is_other(options.output_file, absent);
  file_ = is_output_ ? std::filesystem::path(options.output_file) : file_in_cache(options, record);
  if (!is_output_) claim_file_in_cache();
  written_at_ = std::filesystem::last_write_time(file_, absent);
  if (options.resume != Resume::kNever && std::filesystem::exists(file_, absent))
    using_results(file_, [&] { resume(fingerprints); });
}

// The same command may run twice at once, and then only the first keeps its points there.
void SweepSaver::claim_file_in_cache() {
  std::error_code unwritable;  // Saving says so.
  std::filesystem::create_directories(file_.parent_path(), unwritable);
  if (!unwritable && !claim_.emplace(file_).is_held()) file_.clear();
}

void SweepSaver::resume(const Json& fingerprints) {
  const bool is_asked = options_.resume == Resume::kAny;
  Json saved;
  try {
    saved = read_results(file_);
  } catch (const Error&) {
    if (is_asked) throw;  // Otherwise it is only a file to be replaced.
  }
  if (!is_asked && !is_unfinished(saved)) return;

  const std::optional<std::string> objection =
      saved.contains("sweep") ? record_.objection_to(saved) : "it is not from a sweep";
  if (objection)
    fail("{} holds a sweep that this one would replace: {}. Name another --output, or discard them with --restart.",
         file_.string(), *objection);
  std::map<std::string, int> outdated;  // By what has changed.
  const size_t taken = record_.take_from(saved, [&](const Json& result) {
    const std::string changes =
        describe_changes(field(result, "fingerprint"), fingerprints.at(text_at(result, "model")));
    if (!changes.empty()) ++outdated[changes];
    return changes.empty() && !(is_asked && has_failed(result));
  });
  for (const auto& [changes, points] : outdated)
    note(fmt::format("measuring {} again, since {} changed", format_count(points, "saved point"), changes));
  if (taken > 0)
    note(fmt::format("resuming with {} from {}; --restart would measure them again", format_count(taken, "point"),
                     text_at(saved, "environment", "date")));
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
    write_file(file_, to_text(record_.document(), 1));
    std::error_code absent;
    written_at_ = std::filesystem::last_write_time(file_, absent);
  } catch (const Error& error) {
    if (is_output_) throw;
    note(fmt::format("finished points are not being saved: {} --output names a file for them.", error.what()));
    file_.clear();
  }
}

void SweepSaver::finish(const Json& document) const {
  check_no_other_writer();
  if (!options_.output_file.empty()) write_file(options_.output_file, to_text(document, 1));
  std::error_code absent;
  if (!is_output_) std::filesystem::remove(file_, absent);
}

}  // namespace floorline
