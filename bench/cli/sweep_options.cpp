#include "bench/cli/sweep_options.h"

#include <fmt/ranges.h>

#include <charconv>
#include <set>

#include "bench/cli/option_kinds.h"
#include "bench/compare/modes.h"

namespace floorline {
namespace {

constexpr const char* kSweepGroup = "Sweeps";
constexpr Names<Format, 3> kSweepFormatNames{{{"text", Format::kText}, {"json", Format::kJson}, {"csv", Format::kCsv}}};
constexpr int kMostRounds = 1000;

std::string list_modes() {
  std::vector<std::string_view> names(kModes.size());
  std::ranges::transform(kModes, names.begin(), &Mode::name);
  return fmt::to_string(fmt::join(names, ", "));
}

void set_baselines(Options& options, const std::vector<std::string>& words) {
  options.against.clear();
  for (const std::string& word : words) {
    std::string name = plain_word(word);
    std::ranges::replace(name, '_', '-');
    if (name != "all" && !find_mode(name))
      throw CLI::ValidationError("--against", fmt::format("expected all, or any of {}; found {}.{}", list_modes(), word,
                                                          suggest(word, names_of(kModes, &Mode::name))));
    for (const Mode& mode : kModes) {
      const bool is_named = name == "all" ? mode.name != "floorline" : mode.name == name;
      if (is_named && std::ranges::count(options.against, mode.name) == 0) options.against.emplace_back(mode.name);
    }
  }
}

void set_shard(Options& options, const std::string& word) {
  Shard& shard = options.shard.emplace(Shard{.number = -1, .count = 0});
  const char* const end = word.data() + word.size();
  const char* const slash = std::from_chars(word.data(), end, shard.number).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end || shard.count < 1 || shard.number < 0 ||
      shard.number > shard.count)
    throw CLI::ValidationError("--shard", "expected I/N with I from 1 to N, such as 2/4; found " + word);
}

// No hub name has a space in it.
bool is_a_text(const std::string& word) {
  std::error_code absent;
  return word.find(' ') != word.npos && !std::filesystem::exists(word, absent);
}

// The grid is not among them, so that a sweep can be resumed with more points. Nor is what may differ from shard to
// shard: which GPU it is, and where Python lies.
void list_shared_options(const CLI::App& command, Options& options) {
  const std::set<std::string> not_shared{kSweepGroup,   "Output",  "--batch",  "--seq", "--dtype",
                                         "--remeasure", "--serve", "--python", "--text"};
  for (const CLI::Option* option : command.get_options())
    if (option->nonpositional() && option->count() > 0 && !not_shared.contains(option->get_group()) &&
        !not_shared.contains(option->get_name()))
      options.sweep_options[option->get_name()] = option->results();
  if (options.device.kind == DeviceKind::kCuda) options.sweep_options["--device"] = {"cuda"};
  if (!options.label.empty()) options.sweep_options["--label"] = {options.label};
}

void finish_compare_options(Options& options) {
  refuse_if(options.samples(), "compare generates greedily, since two sides' random draws cannot be the same");
  refuse_if(options.trace_folder && options.count_points() > 1, "--trace is for one model, precision and shape");
  const auto has = [&](bool Mode::* kind) {
    return std::ranges::any_of(options.against, [&](const std::string& name) { return find_mode(name)->*kind; });
  };
  refuse_if(options.grid_csv && !(has(&Mode::is_eager) && has(&Mode::is_compiled)),
            "--grid-csv needs an eager and a compiled baseline, as in --against eager,compile");
  if (!options.generates()) options.padding = options.padding.value_or(Padding::kCompute);
}

}  // namespace

void add_table_formats(CLI::App& command, Options& options, bool has_baselines) {
  command.option_defaults()->group("Output");
  const auto set_format = [&](const std::string& word) {
    options.format = parse_choice("--format", kSweepFormatNames, word);
    options.json = options.json || options.format == Format::kJson;
  };
  command.add_option_function<std::string>("--format", set_format, "Default: text")
      ->type_name("text|json|csv")
      ->excludes("--json");
  command.add_option("--csv", options.csv_file, "Write a row for each side at each point")->type_name("FILE");
  if (!has_baselines) return;
  command.add_flag("--grid-csv", options.grid_csv, "Write log_MODEL.csv: eager against compiled, in the usual layout");
  add_count(command, "--depth", options.view.depth, 0, "Levels of modules to show (default: all)");
}

void add_sweep_options(CLI::App& command, Options& options) {
  command.add_option("MODEL", options.models, "Checkpoint folders, hub names, configs or presets; then any texts")
      ->required()
      ->type_name("");
  command.add_option("--text", options.texts, "A text to give them. One with a space needs no --text")
      ->allow_extra_args(false)
      ->group("Input");
  command.add_flag("--serve", options.serves)->group("");

  command.option_defaults()->group(kSweepGroup);
  command
      .add_option_function<std::string>("--shard", std::bind_front(set_shard, std::ref(options)),
                                        "Measure every Nth point, from the Ith; merge joins the files")
      ->type_name("I/N");
  auto* resume = command.add_flag_callback(
      "--resume", [&] { options.resume = Resume::kAny; },
      "Keep the good points of --output even if its sweep had finished");
  command
      .add_flag_callback(
          "--restart", [&] { options.resume = Resume::kNever; }, "Discard the points of a sweep that had not finished")
      ->excludes(resume);
  add_count(command, "--timeout", options.timeout_seconds, 1,
            "Seconds to wait for a side to load or answer (compare's default: 600)");
}

void add_compare_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Baselines");
  add_words(command, "--against", std::bind_front(set_baselines, std::ref(options)),
            "Default: eager. all, or any of " + list_modes())
      ->type_name("A[,B]");
  add_choice(command, "--ladder", options.ladder, kSwitchNames,
             "off gives only the ratios, in about half the time (default: on)");
  command.add_option("--python", options.python, "One that has PyTorch and transformers (default: the first found)")
      ->type_name("PATH");
  command.add_flag("--verbose", options.verbose, "Show what the baselines print, such as a failure's traceback")
      ->group("Output");
  add_count(command, "--rounds", options.rounds, 1, "Turns that each side takes (default: 8 to 20)")
      ->check(CLI::Range(1, kMostRounds).description(""));
  command
      .add_option_function<std::string>(
          "--trace", [&](const std::string& folder) { options.trace_folder = folder; },
          "Write each side's trace into a folder of its name")
      ->type_name("DIR")
      ->group("Output");
}

void finish_sweep_options(const CLI::App& command, Options& options) {
  const auto texts = std::stable_partition(options.models.begin() + 1, options.models.end(), std::not_fn(is_a_text));
  refuse_if(texts != options.models.end() && !options.texts.empty(), "give every text with --text, or none");
  options.texts.insert(options.texts.end(), texts, options.models.end());
  options.models.erase(texts, options.models.end());
  options.tuning = options.tuning.value_or(Tuning::kOn);
  list_shared_options(command, options);
  if (command.get_name() == "compare") finish_compare_options(options);
}

void add_diff_options(CLI::App& command, Options& options) {
  command.add_option("FILE", options.result_files, "The result before, and the result after")
      ->required()
      ->expected(2)
      ->type_name("");
  const auto set_threshold = [&](const std::string& word) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), options.threshold);
    const std::string rest = CLI::detail::trim_copy(end);
    if (error != std::errc() || !(rest.empty() || rest == "%") || !(options.threshold >= 0 && options.threshold <= 1e6))
      throw CLI::ValidationError("--threshold", "expected a percentage such as 5 or 2.5%, found " + word);
    options.threshold /= 100;
  };
  command.add_option_function<std::string>("--threshold", set_threshold, "The slow-down that is allowed (default: 5)")
      ->type_name("PERCENT");
  command.add_flag("--json", options.json, "Print JSON");
}

}  // namespace floorline
