// Every option: its flag, its member, its form and its help.

#include "bench/request/options.h"

#include "base/json_mapping.h"
#include "bench/request/forms.h"
#include "bench/request/modes.h"

namespace floorline {
namespace {

constexpr Names<Mask, 3> kMaskNames{{{"none", Mask::kNone}, {"ones", Mask::kOnes}, {"ragged", Mask::kRagged}}};
constexpr Names<Format, 3> kSweepFormatNames{{{"text", Format::kText}, {"json", Format::kJson}, {"csv", Format::kCsv}}};
constexpr Names<Format, 4> kFormatNames{
    {{"text", Format::kText}, {"json", Format::kJson}, {"csv", Format::kCsv}, {"markdown", Format::kMarkdown}}};
constexpr Names<Section, 3> kSectionNames{
    {{"layers", Section::kLayers}, {"kernels", Section::kKernels}, {"memory", Section::kMemory}}};
constexpr Names<Grouping, 3> kGroupingNames{
    {{"module", Grouping::kModule}, {"step", Grouping::kStep}, {"op", Grouping::kOp}}};
constexpr Names<Section, 4> kAnalysisSectionNames{
    {{"steps", Section::kSteps}, {"layers", Section::kLayers}, {"ops", Section::kOps}, {"kernels", Section::kKernels}}};
constexpr Names<Grouping, 5> kAnalysisGroupingNames{{{"module", Grouping::kModule},
                                                     {"range", Grouping::kRange},
                                                     {"step", Grouping::kStep},
                                                     {"op", Grouping::kOp},
                                                     {"kernel", Grouping::kKernel}}};
constexpr Names<SortKey, 7> kSortNames{{{"order", SortKey::kOrder},
                                        {"time", SortKey::kTime},
                                        {"above-floor", SortKey::kAboveFloor},
                                        {"flops", SortKey::kFlops},
                                        {"bytes", SortKey::kBytes},
                                        {"params", SortKey::kParams},
                                        {"name", SortKey::kName}}};
constexpr Names<TraceReader, 3> kReaderNames{
    {{"perfetto", TraceReader::kPerfetto}, {"tensorboard", TraceReader::kTensorBoard}, {"hta", TraceReader::kHta}}};

class OptionList {
 public:
  explicit OptionList(Request& request) : request_(request), input_(request.input), output_(request.output) {}

  std::vector<Option> list() && {
    using enum Command;
    const bool is_kernels = request_.is_for_kernels(), runs = request_.is(kRun, kProfile, kBench, kCompare);
    if (is_kernels) add_kernel_selection();
    if (runs || request_.is(kTokenize)) add_texts();
    if (runs) add_other_input();
    if (runs || is_kernels) add_shapes();
    if (runs) add_generation();
    if (runs || is_kernels || request_.is(kInfo)) add_loading();
    if (runs || is_kernels) add_execution();
    if (runs) add_timing();
    if (request_.is(kProfile, kBench, kCompare, kInfo, kKernelsBench))
      add("--remeasure", request_.timing.remeasure, "Measure the device's ceilings anew, and cache those");
    if (request_.is(kCompare)) add_baselines();
    if (request_.is_sweep()) add_sweeping();
    if (request_.is(kAnalyze)) add_analysis();
    if (request_.is(kFloor)) add_floor();
    add_output();
    if (request_.is(kProfile, kAnalyze, kFloor)) add_view();
    if (request_.is(kProfile)) add_tools();
    return std::move(options_);
  }

 private:
  template <typename Member, typename Value>
  Option& add(const char* flag, Member& member, const Form<Value>& form, const std::string& help) {
    const auto set = [&member, form](const Words& words) {
      if constexpr (kIsA<Member, std::vector>) {
        Member values(words.size());
        std::ranges::transform(words, values.begin(), form.read);
        member = std::move(values);
      } else {
        member = form.read(fmt::to_string(fmt::join(words, ",")));
      }
    };
    const auto get = [&member, form] {
      Words words;
      if constexpr (kIsA<Member, std::vector>) {
        std::ranges::transform(member, std::back_inserter(words), form.write);
      } else if (const std::optional<Value> value = member) {
        words.push_back(form.write(*value));
      }
      return words;
    };
    const auto arity = kIsA<Member, std::vector> ? Option::Arity::kList : Option::Arity::kOne;
    return options_.emplace_back(Option{flag, group_, form.name, help, arity, set, get});
  }

  void add(const char* flag, bool& member, const std::string& help) {
    add(flag, member, true_or_false(), help).arity = Option::Arity::kSwitch;
  }

  void add_repeated(const char* flag, Words& member, const char* value_name, const std::string& help) {
    add(flag, member, any_text(value_name), help).arity = Option::Arity::kRepeated;
  }

  void add_kernel_selection() {
    KernelSelection& kernels = request_.kernels;
    group_ = "Ops and variants";
    add("--shape", kernels.shapes, any_text("AxB[+WORD],..."),
        "An op's, as kernels list writes them (default: some usual ones)");
    add("--op", kernels.ops, Form<std::string>{"OP,...", plain_word}, "Only these ops");
    if (request_.is(Command::kKernelsCheck, Command::kKernelsBench))
      add("--variant", kernels.variants, Form<std::string>{"NAME,...", plain_word}, "Only these variants");
    add("--max-new-tokens", request_.generation.max_new_tokens, count_from(1), "The shapes of generating this many");
    add("--timeout", request_.timeout_seconds, count_from(1),
        fmt::format("Seconds that one call of a plugin may take (default: {})", kPluginCallSeconds));
  }

  void add_texts() {
    group_ = "Input";
    if (request_.is_sweep())
      add_repeated("--text", input_.texts, "TEXT", "A text to give them. One with a space needs no --text");
    add_repeated("--pair", input_.pairs, "TEXT", "The second text of a pair: one for each TEXT, or several for one");
    add("--prompt-name", input_.prompt_name, any_text("NAME"),
        "Which of an embedding model's prompts goes before each text (default: its default)");
    add("--input", input_.file, any_text("FILE"), "Texts (.txt, .csv, .tsv, .json, .jsonl) or IDX images; - is stdin");
    add("--column", input_.columns, any_text("A[,B]"), "The text's column, and its pair's");
  }

  void add_other_input() {
    add("--labels", input_.labels_file, any_text("FILE"),
        "The images' IDX labels (default: the file of that name beside them)");
    add("--truncate", input_.truncate, "Cut texts that are too long, instead of refusing them");
    add("--tensors", input_.tensors_file, any_text("FILE"),
        "Safetensors of inputs under PyTorch's names, such as input_ids");
  }

  void add_shapes() {
    group_ = "Input";
    add("--batch", input_.batch_sizes, count_from(1, 1 << 30),
        "Inputs in a batch (default: 1 of random ids, or 64 images)");
    add("--seq", input_.lengths, count_from(1, 1 << 30), "Length of random ids (default: 16)");
    add("--mask", input_.random.mask, one_of(kMaskNames), "For random ids (default: none)");
    add("--loss", input_.random.labels, "Give random input random labels, so that the loss is computed");
  }

  // Only run reads the checkpoint's generation config.
  void add_generation() {
    GenerationChoices& generation = request_.generation;
    const bool answers = request_.is(Command::kRun);
    group_ = answers ? "Generation (defaults: the checkpoint's generation config, else as shown)"
                     : "Generation (plain decoding: greedy, without a temperature, top-k or top-p)";
    add("--max-new-tokens", generation.max_new_tokens, count_from(1), answers ? "Default: 20" : "Exactly this many");
    if (answers)
      add("--beams", generation.beams, count_from(1, BeamSettings::kMostBeams),
          "For beam search; 1 is none (default: 1)");
    add("--temperature", generation.temperature, real_up_to(kMaxTemperature),
        "Sample, dividing the logits by X (default: 1); 0 turns sampling off");
    add("--top-k", generation.top_k, count_from(0),
        fmt::format("Sample from the N likeliest tokens; 0 is all (default: {})", answers ? kDefaultTopK : 0));
    add("--top-p", generation.top_p, real_up_to(1), "Sample from the fewest whose probabilities reach X (default: 1)");
    add("--seed", request_.execution.seed, count_from(INT32_MIN, INT32_MAX),
        "Of dropout, or of the first prompt's draws; the next has 1 more (default: 0)");
  }

  void add_loading() {
    Execution& execution = request_.execution;
    group_ = "Model and device";
    add("--head", request_.network.head, one_of(kHeadNames),
        "none, sentence-embedding, sequence-classification, token-classification, question-answering, masked-lm, "
        "causal-lm or seq2seq-lm (default: the checkpoint's)");
    add("--random-weights", request_.network.random_weights, "Seeded weights; only the config is read");
    add("--device", execution.device, device_form(), "Default: auto, the first GPU if there is one");
    add("--dtype", execution.precisions, one_of(kPrecisionNames),
        "Default: fp32. On the CPU, 16 bits apply to weights only");
    add("--threads", execution.threads, count_from(1, 1 << 30), "For the CPU (default: all)");
  }

  void add_execution() {
    Execution& execution = request_.execution;
    group_ = "Execution and timing";
    add("--backward", execution.pass.plan.backward, "A training step: the loss, and every parameter's gradient");
    add("--dropout", execution.dropout, "Turn dropout on, at the config's rates");
    add("--fuse", execution.model.fuse, on_or_off(), "Default: on");
    add("--kernels", execution.kernels, any_text("CHOICE"),
        "auto (the default), library, own, experimental, or OP=NAME[:N][+auto],...");
    add("--padding", execution.pass.padding, one_of(kPaddingNames), "Default: skip, or compute when there is a loss");
    add("--pdl", execution.pdl, one_of(kPdlNames),
        "Start each kernel before the last has ended (default: auto, which is on from sm_90)");
    add_repeated("--plugin", execution.plugins, "FILE", "A library with kernels of your own; may be repeated");
  }

  void add_timing() {
    Timing& timing = request_.timing;
    add("--launch", request_.execution.launch, one_of(kLaunchNames), "For a GPU (default: graph)");
    add("--tune", request_.execution.tuning, one_of(kTuningNames),
        "Choose kernels by their times (default: on in bench and compare, else auto: up to 3 s on a GPU, once)");
    add("--probe", timing.probe, one_of(kProbeNames),
        "Adds passes with this probe (default: the least disturbing in profile, else none)");
    add("--warmup", timing.warmup, count_from(0), "Default: until the time settles");
    add("--runs", timing.runs, count_from(1), "Default: until the noise is under 0.5%, or a few seconds pass");
  }

  void add_baselines() {
    constexpr int kMostRounds = 1000;
    Baselines& baselines = request_.baselines;
    group_ = "Baselines";
    add("--against", baselines.against, baseline_form(),
        fmt::format("Default: eager. all, or any of {}", fmt::join(names_of(kModes, &Mode::name), ", ")));
    add("--ladder", baselines.ladder, on_or_off(), "off gives only the ratios, in about half the time (default: on)");
    add("--python", baselines.python, any_text("PATH"),
        "One that has PyTorch and transformers (default: the first found)");
    add("--rounds", baselines.rounds, count_from(1, kMostRounds), "Turns that each side takes (default: 8 to 20)");
    group_ = kOutputGroup;
    add("--verbose", baselines.verbose, "Show what the baselines print, such as a failure's traceback");
    add("--trace", request_.tracing.folder, any_text("DIR"), "Write each side's trace into a folder of its name");
  }

  void add_analysis() {
    group_ = "Analysis";
    add("--like", request_.analysis.like, any_text("EAGER_TRACE"),
        "Gives a graph's replays the layers and shapes of this");
    add("--gpu", request_.analysis.gpus, any_text("NAME"), "For the floors, such as h100 (default: the trace's own)");
    add("--peaks", request_.analysis.peaks_file, any_text("FILE"),
        "JSON with a device's peaks; or \"measured\", for a trace of this machine's CPU");
    add("--threads", request_.execution.threads, count_from(1, 1 << 30), "For --peaks measured (default: all)");
  }

  void add_floor() {
    Execution& execution = request_.execution;
    group_ = "GPUs and work";
    add("--gpu", request_.analysis.gpus, any_text("NAME"), "Such as h100,a100,rtx4090 (default: those of --peaks)");
    add("--peaks", request_.analysis.peaks_file, any_text("FILE"), "JSON with the peaks of other devices");
    add("--dtype", execution.precisions, one_of(kPrecisionNames), "Default: fp32");
    add("--batch", input_.batch_sizes, count_from(1, 1 << 30), "Default: 1, or 64 images");
    add("--seq", input_.lengths, count_from(1, 1 << 30), "Default: 16");
    add("--max-new-tokens", request_.generation.max_new_tokens, count_from(1), "Generate exactly this many");
    add("--backward", execution.pass.plan.backward, "A training step: the loss, and every parameter's gradient");
    add("--head", request_.network.head, one_of(kHeadNames), "As for profile (default: the config's)");
    add("--fuse", execution.model.fuse, on_or_off(), "off gives every module a floor of its own (default: on)");
  }

  void add_sweeping() {
    group_ = kSweepGroup;
    add("--shard", request_.sweep.shard, shard_form(), "Measure every Nth point, from the Ith; merge joins the files");
    add("--resume", request_.sweep.resume, "Keep the good points of --output even if its sweep had finished");
    add("--restart", request_.sweep.restart, "Discard the points of a sweep that had not finished");
    add("--timeout", request_.timeout_seconds, count_from(1),
        fmt::format("Seconds to wait for a side to load or answer (compare's default: {})", kComparisonTimeoutSeconds));
  }

  void add_output() {
    using enum Command;
    group_ = kOutputGroup;
    if (!request_.is(kReport)) add("--json", output_.json, "Print JSON");
    if (request_.is(kProfile, kBench, kCompare, kAnalyze, kFloor, kMerge, kSave))
      add("--output", output_.file, any_text("FILE"), "Write the JSON to a file too");
    if (request_.is(kProfile, kBench, kCompare, kAnalyze, kFloor))
      add("--label", output_.label, any_text("TEXT"), "A name for this result, kept in its JSON and traces");
    if (request_.is(kRun, kProfile)) {
      add("--save", output_.save_file, any_text("FILE"),
          "Write the model's outputs and any gradients as fp32 safetensors");
      add("--save-layers", output_.save_layers, "Add each module's output to --save");
    }
    if (request_.is(kBench, kCompare, kMerge)) {
      add("--format", output_.format, one_of(kSweepFormatNames), "Default: text");
      add("--csv", output_.csv_file, any_text("FILE"), "Write a row for each side at each point");
    }
    if (request_.is(kCompare, kMerge)) {
      add("--grid-csv", output_.grid_csv, "Write log_MODEL.csv: eager against compiled, in the usual layout");
      add("--depth", output_.view.depth, count_from(0), "Levels of modules to show (default: all)");
    }
    if (request_.is(kReport)) {
      add("--output", output_.file, any_text("FILE"), "Default: the first file's name, with .html");
      add("--label", output_.label, any_text("TEXT"), "The page's title");
      add("--show-texts", output_.shows_texts, "Keep the input texts in the commands that the page shows");
    }
    if (request_.is(kDiff))
      add("--threshold", output_.threshold, percentage(), "The slow-down that is allowed (default: 5)");
  }

  void add_view() {
    View& view = output_.view;
    group_ = "Table";
    if (request_.is(Command::kProfile))
      add("--show", view.sections, one_of(kSectionNames), "Any of layers, kernels and memory (default: layers)");
    if (request_.is(Command::kAnalyze))
      add("--show", view.sections, one_of(kAnalysisSectionNames),
          "In full, any of steps, layers, ops and kernels (default: the first three, in brief)");
    add("--format", output_.format, one_of(kFormatNames), "Default: text");
    add("--depth", view.depth, count_from(0), "Levels of modules to show (default: all)");
    add("--fold", view.fold, on_or_off(),
        "Sum repeated blocks, and leave out modules that were fused away (default: on)");
    if (request_.is(Command::kAnalyze)) {
      add("--group", view.grouping, one_of(kAnalysisGroupingNames),
          "A tree by module (default) or by range, or a flat list by step, op or kernel");
    } else {
      add("--group", view.grouping, one_of(kGroupingNames), "A tree of modules (default), or a flat list");
    }
    add("--sort", view.sort, one_of(kSortNames), "order (default), time, above-floor, flops, bytes, params or name");
  }

  void add_tools() {
    group_ = "Traces and Nsight";
    add("--trace", request_.tracing.folder, any_text("DIR"), "Write traces in the format of torch.profiler");
    add("--schedule", request_.tracing.schedule, schedule_form(), "wait, warmup, active and repeat (default: 1,1,3,1)")
        .arity = Option::Arity::kList;
    add("--trace-for", request_.tracing.reader, one_of(kReaderNames),
        "perfetto (the default, as PyTorch writes it), tensorboard or hta");
    add("--nsys", request_.nsight.nsys, "Then run it again under Nsight Systems");
    add("--ncu", request_.nsight.ncu_layer, any_text("LAYER"),
        "Then run it again under Nsight Compute, for this layer's kernels");
    add("--report", request_.nsight.report_file, any_text("FILE"),
        "Where that tool's report goes (default: floorline.TOOL-rep)");
  }

  Request& request_;
  InputChoice& input_;
  Delivery& output_;
  std::string group_;
  std::vector<Option> options_;
};

}  // namespace

std::vector<Option> options_of(Request& request) { return OptionList(request).list(); }

}  // namespace floorline
