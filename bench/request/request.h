#pragma once

#include <filesystem>

#include "base/names.h"
#include "bench/input/input.h"
#include "bench/result/result.h"
#include "bench/result/rows.h"
#include "engine/models/loaded_network.h"
#include "engine/runtime/device_choice.h"
#include "engine/runtime/executor.h"
#include "engine/runtime/generator.h"

// What is asked of floorline, from a command line, from Python or from C++. options.cpp names and explains each member.

namespace floorline {

// clang-format off
enum class Command {
  kRun, kTokenize, kProfile, kBench, kCompare, kAnalyze, kFloor, kMerge, kReport, kDiff, kInfo,
  kKernelsList, kKernelsCheck, kKernelsBench, kKernelsTune,
  kSave  // Only Python's: it copies a result, with the checks of every other output.
};

inline constexpr Names<Command, 16> kCommandNames{{
    {"run", Command::kRun},         {"tokenize", Command::kTokenize}, {"profile", Command::kProfile},
    {"bench", Command::kBench},     {"compare", Command::kCompare},   {"merge", Command::kMerge},
    {"report", Command::kReport},   {"diff", Command::kDiff},         {"info", Command::kInfo},
    {"analyze", Command::kAnalyze}, {"floor", Command::kFloor},
    {"kernels list", Command::kKernelsList},   {"kernels check", Command::kKernelsCheck},
    {"kernels bench", Command::kKernelsBench}, {"kernels tune", Command::kKernelsTune}, {"save", Command::kSave}}};
// clang-format on

inline constexpr Names<Launch, 2> kLaunchNames{{{"graph", Launch::kGraph}, {"stream", Launch::kStream}}};
inline constexpr Names<Padding, 2> kPaddingNames{{{"skip", Padding::kSkip}, {"compute", Padding::kCompute}}};
inline constexpr Names<Probe, 4> kProbeNames{
    {{"none", Probe::kNone}, {"nvtx", Probe::kNvtx}, {"events", Probe::kEvents}, {"cupti", Probe::kCupti}}};

inline constexpr int kComparisonTimeoutSeconds = 600;
inline constexpr int kPluginCallSeconds = 60;

// How a model runs. The engine's own options are held whole, so that a new one needs no copying. Where those take
// an object or a default that depends on the command, the member for it is here.
struct Execution {
  DeviceChoice device;
  int threads = 0;
  std::vector<Precision> precisions{Precision::kFp32};
  ModelOptions model;
  ExecutorOptions pass;
  std::string kernels = "auto";
  std::vector<std::string> plugins;
  std::optional<Tuning> tuning;
  std::optional<Launch> launch;
  Pdl pdl = Pdl::kAuto;
  bool dropout = false;
  int32_t seed = 0;
};

struct Timing {
  std::optional<Probe> probe;
  std::optional<int> warmup, runs;
  bool remeasure = false;
};

// As in torch.profiler.schedule: each cycle makes runs with no probe, runs whose records are thrown away, and runs
// that go into one file.
struct TraceSchedule {
  int wait = 1, warmup = 1, active = 3, repeat = 1;
};

// Readers of torch.profiler's format disagree on two points, so a trace is written for one of them.
enum class TraceReader {
  kPerfetto,     // As PyTorch writes it.
  kTensorBoard,  // Its plugin gives layers no device time unless launches have the older category, "runtime".
  kHta,          // Holistic Trace Analysis rounds fractions of a µs inward, which can make a kernel's time negative.
};

struct Tracing {
  std::optional<std::string> folder;
  TraceSchedule schedule;
  TraceReader reader = TraceReader::kPerfetto;
};

struct NsightChoice {
  bool nsys = false;
  std::optional<std::string> ncu_layer;
  std::string report_file;

  bool any() const { return nsys || ncu_layer; }
};

struct Sweeping {
  std::optional<Shard> shard;
  bool resume = false, restart = false;
};

struct Baselines {
  std::vector<std::string> against{"eager"};
  std::string python;
  std::optional<int> rounds;
  bool ladder = true, verbose = false;

  bool need_python() const { return against != std::vector<std::string>{"floorline"}; }
};

struct AnalysisChoice {
  std::vector<std::string> gpus;
  std::string peaks_file, like;

  bool measures_peaks() const { return peaks_file == "measured"; }
};

struct KernelSelection {
  std::vector<std::string> ops, shapes, variants;
};

enum class Format { kText, kJson, kCsv, kMarkdown };

// What is made of the result.
struct Delivery {
  Format format = Format::kText;
  bool json = false;  // Another way to say Format::kJson. complete() makes the two agree.
  View view;
  std::string label, file, csv_file, save_file;
  bool grid_csv = false, save_layers = false, shows_texts = false;
  double threshold = 0.05;
};

// The library prints nothing. It tells these.
struct Listener {
  std::function<void(std::string_view line)> note = [](std::string_view) {};
  std::function<void(std::string_view text)> worker_output = [](std::string_view) {};
  DownloadProgress download;

  std::function<void(const std::string&)> warner() const {
    return [note = note](const std::string& warning) { note("warning: " + warning); };
  }
};

struct Request {
  Command command = Command::kProfile;
  std::vector<std::string> models;
  std::vector<std::string> result_files;               // Or the traces to analyze.
  NetworkOptions network{.seeds_missing_head = true};  // Unless the answer counts.
  InputChoice input;
  Execution execution;
  GenerationChoices generation;
  Timing timing;
  Tracing tracing;
  NsightChoice nsight;
  Sweeping sweep;
  Baselines baselines;
  AnalysisChoice analysis;
  KernelSelection kernels;
  std::optional<int> timeout_seconds;
  Delivery output;

  std::vector<std::string> command_line;                  // That asks for this, as results record it.
  std::map<std::string, std::vector<std::string>> given;  // The words of each option that was, by its flag.
  Listener listener;

  bool is(auto... commands) const { return ((command == commands) || ...); }
  bool is_sweep() const { return is(Command::kBench, Command::kCompare); }
  bool is_for_kernels() const { return name_in(kCommandNames, command).starts_with("kernels"); }
  bool trains() const { return execution.pass.plan.backward; }
  bool generates() const { return generation.any(); }
  Precision precision() const { return execution.precisions.front(); }

  // These two are for measurements, which decode plainly.
  int new_tokens() const { return generates() ? generation.max_new_tokens.value_or(kDefaultNewTokens) : 0; }
  Sampling sampling() const { return sampling_of(generation.temperature, generation.top_k, generation.top_p); }
};

// Once its options are set: fills in what follows from them, and throws a usage error for any that cannot go together
// or that the others leave without effect.
void complete(Request& request);

}  // namespace floorline
