// The commands that read result files, and measure nothing.

#include <fmt/ranges.h>

#include <set>

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/delivery.h"
#include "bench/cli/file_use.h"
#include "bench/report/format.h"
#include "bench/results/csv.h"
#include "bench/results/diff.h"
#include "bench/results/page.h"
#include "bench/results/result_file.h"
#include "bench/sweep/record.h"

namespace floorline {
namespace {

void reading_results(const Options& options, const std::function<void(const std::vector<Json>&)>& action) {
  using_results(fmt::to_string(fmt::join(options.result_files, " or ")), [&] {
    std::vector<Json> documents;
    documents.reserve(options.result_files.size());
    for (const std::string& file : options.result_files) documents.push_back(read_results(file));
    action(documents);
  });
}

// An earlier merge that lacked some shards may be replaced, by one that has all its points.
void check_no_point_is_lost(const std::string& output, const SweepRecord& record) {
  const std::optional<Json> earlier = read_unfinished_sweep(output);
  if (earlier && (record.objection_to(*earlier) || SweepRecord(record).take_from(*earlier) > 0))
    fail("--output {} holds a sweep that has not finished, with points that these files lack. Name another file.",
         output);
}

// Their names come from the results, so they were not known with the command's other files.
Destinations claim_grid_files(const Options& options, const Json& merged) {
  if (!options.grid_csv) return Destinations(FileUse{});
  if (!has_grid_baselines(merged.at("results")))
    fail("--grid-csv needs results of compare with an eager and a compiled baseline, as in --against eager,compile.");
  std::vector<std::string> models;
  for (const Json& result : merged.at("results")) models.push_back(result.at("model"));
  FileUse use = file_use(options, "merge");
  use.inputs.insert(use.inputs.end(), use.outputs.begin(), use.outputs.end());
  use.outputs = grid_files(models);
  return Destinations(use);
}

std::string describe_missing(const SweepRecord& record, const Json& shard) {
  const std::vector<size_t> left = record.points_left();
  std::set<size_t> shards;
  if (field(shard, "count") > 0)
    for (const size_t point : left) shards.insert(point % shard.at("count").get<size_t>() + 1);
  return fmt::format(
      "{} of {} missing{}", left.size(), format_count(std::ssize(record.points()), "point"),
      shards.empty() ? "" : fmt::format(", from shard {} of {}", fmt::join(shards, ", "), text_at(shard, "count")));
}

}  // namespace

void merge_command(const Options& options) {
  reading_results(options, [&](const std::vector<Json>& documents) {
    std::optional<SweepRecord> record;
    for (size_t i = 0; i < documents.size(); ++i) {
      const std::string& file = options.result_files[i];
      if (!documents[i].contains("sweep")) fail("{}: expected a result of bench or compare.", file);
      if (!record) record = SweepRecord::of_all_shards(documents[i]);
      if (const std::optional<std::string> objection = record->objection_to(documents[i]))
        fail("{} is not of the same sweep as {}: {}.", file, options.result_files.front(), *objection);
      if (const std::string changes = record->changes_in(documents[i]); !changes.empty())
        fail("{} is of other work than {}: {} changed between them. Run the older shards again.", file,
             i == 1 ? options.result_files.front() : "the files before it", changes);
      if (const size_t twice = documents[i].at("results").size() - record->take_from(documents[i]); twice > 0)
        note(fmt::format("{}: left out {} that an earlier file has too", file, format_count(twice, "point")));
    }
    if (options.view.depth && (record->size() > 1 || documents.front().at("kind") != "compare"))
      fail("--depth has no effect: only a single point of compare has a table of layers.");
    check_no_point_is_lost(options.output_file, *record);
    const Json merged = record->document();
    const Destinations grid = claim_grid_files(options, merged);
    deliver_sweep(options, merged, [&] {
      if (!options.output_file.empty()) write_file(options.output_file, to_text(merged, 1));
    });
    if (is_unfinished(merged))
      fail("{}. Run those, and merge again.", describe_missing(*record, field(documents.front(), "sweep", "shard")));
  });
}

void report_command(const Options& options) {
  const std::filesystem::path page = page_file(options);
  reading_results(options, [&](const std::vector<Json>& documents) {
    Json results = Json::array();
    for (size_t i = 0; i < documents.size(); ++i) {
      const std::string& file = options.result_files[i];
      if (is_unfinished(documents[i])) note(file + " is a sweep that has not finished");
      results.insert(results.end(), documents[i].at("results").begin(), documents[i].at("results").end());
    }
    if (results.empty()) fail("{}: there are no points to show.", options.result_files.front());
    write_file(page, report_page(std::move(results), {.title = options.label, .shows_texts = options.shows_texts}));
    note("wrote " + page.string());
  });
}

void diff_command(const Options& options) {
  reading_results(options, [&](const std::vector<Json>& documents) {
    for (size_t i = 0; i < documents.size(); ++i)
      if (field(documents[i], "environment", "emulated") == true)
        fail("{} is from the emulator, which takes no times.", options.result_files[i]);
    const Json diff = diff_results(documents[0], documents[1], options.threshold);
    print(options.json ? to_text(diff, 1) : diff_text(diff));
    if (diff.at("is_slower") == true) fail("{} is slower than {}.", options.result_files[1], options.result_files[0]);
    if (is_unfinished(documents[1]))
      fail("{} is a sweep that has not finished. Run it again to resume.", options.result_files[1]);
    if (diff.at("cannot_tell") == true)
      throw Inconclusive(
          "cannot tell whether there is a slow-down. Measure again on a quiet machine, with no more "
          "--threads than there are idle processors, and at least 5 --runs.");
  });
}

}  // namespace floorline
