#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/input/random_batch.h"
#include "bench/measure/result.h"
#include "bench/measure/tracing.h"
#include "bench/report/profile_report.h"
#include "bench/report/trace_reader.h"
#include "bench/sweep/shard.h"
#include "bench/workbench/findings.h"
#include "engine/runtime/executor.h"
#include "engine/runtime/generator.h"

namespace floorline {

enum class Format { kText, kJson, kCsv, kMarkdown };
enum class Resume { kUnfinished, kAny, kNever };  // Which --output file's points are kept.

// The command line. An option means the same in every command that takes it.
struct Options {
  std::vector<std::string> command_line;
  std::set<std::string, std::less<>> flags;  // Those that were given.

  std::vector<std::string> models;
  std::optional<Head> head;
  bool random_weights = false;

  DeviceChoice device;
  int threads = 0;
  Precision precision = Precision::kFp32;
  std::vector<Precision> precisions{precision};  // Of a sweep.
  bool fuse = true;
  std::optional<Launch> launch;
  std::string kernels = "auto";
  std::vector<std::string> plugins;
  std::optional<Tuning> tuning;
  bool overlap_kernels = false;
  std::optional<Padding> padding;

  std::vector<std::string> ops;  // These three are for `kernels`.
  std::vector<std::string> op_shapes;
  std::vector<std::string> variants;

  std::vector<std::string> texts;
  std::vector<std::string> pairs;
  std::optional<std::string> prompt_name;
  std::string input_file;
  std::vector<std::string> columns;
  std::string labels_file;
  std::string tensors_file;
  std::vector<int> batch_sizes;
  std::vector<int> lengths;
  RandomExtras random;
  bool truncate = false;

  bool backward = false;
  bool dropout = false;

  std::optional<int> max_new_tokens;
  std::optional<int> beams;
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  int32_t seed = 0;

  std::optional<Probe> probe;
  std::optional<int> warmup;
  std::optional<int> runs;
  bool remeasure = false;

  bool json = false;
  std::string label;
  std::string output_file;
  std::string save_file;
  bool save_layers = false;

  std::vector<Section> sections{Section::kLayers};
  Format format = Format::kText;
  View view;
  std::optional<std::filesystem::path> trace_folder;
  TraceSchedule trace_schedule;
  TraceReader trace_reader = TraceReader::kPerfetto;
  bool nsys = false;
  std::optional<std::string> ncu_layer;
  std::string report_file;
  std::vector<std::string> work_options;  // As they were given, those that say what is run and on what.

  std::optional<Shard> shard;
  Resume resume = Resume::kUnfinished;
  std::optional<int> timeout_seconds;
  std::map<std::string, std::vector<std::string>> sweep_options;  // As they were given, those that every point shares.
  bool serves = false;                                            // As a sweep's worker.
  std::string csv_file;
  bool grid_csv = false;

  std::vector<std::string> against{"eager"};
  std::string python;
  std::optional<int> rounds;
  bool ladder = true;
  bool verbose = false;

  std::vector<std::string> result_files;
  bool shows_texts = false;
  double threshold = 0.05;

  bool has_flag(std::string_view flag) const { return flags.contains(flag); }
  bool needs_python() const { return against != std::vector<std::string>{"floorline"}; }
  size_t count_points() const {
    return models.size() * precisions.size() * std::max<size_t>(batch_sizes.size(), 1) *
           std::max<size_t>(lengths.size(), 1);
  }
  bool shows(Section section) const { return std::ranges::count(sections, section) > 0; }
  bool has_texts_or_file() const { return !texts.empty() || !input_file.empty(); }
  RandomExtras random_extras() const { return {random.mask, random.labels || backward}; }
  ExecutorOptions executor_options(Launch how) const {
    return {.launch = how,
            .padding = padding,
            .plan = {.backward = backward, .dropout_seed = dropout ? std::optional<uint32_t>(seed) : std::nullopt}};
  }
  GenerationChoices generation() const { return {max_new_tokens, beams, temperature, top_k, top_p}; }
  bool samples() const { return generation().samples(); }
  bool generates() const { return generation().any(); }

  // These two are for measurements, which decode plainly.
  int new_tokens() const { return max_new_tokens.value_or(kDefaultNewTokens); }
  Sampling sampling() const { return sampling_of(temperature, top_k, top_p); }
};

}  // namespace floorline
