#include "bench/hf_benchmark/arguments.h"
#include "base/error.h"
#include "base/names.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <optional>
#include <variant>

namespace floorline::hf {
namespace {

using A = Arguments;

// What is accepted and has no effect.
struct IgnoredSwitch {};
struct IgnoredText {};

struct Flag {
  std::string_view name;
  std::variant<IgnoredSwitch, IgnoredText, bool A::*, int A::*, std::string A::*, std::vector<int> A::*,
               std::vector<std::string> A::*>
      target;
  std::string_view help;
  bool can_be_negated = false;  // By --no_NAME.
  bool is_ours = false;         // Then no prefix finds it, so that every prefix keeps its meaning.
};

// clang-format off
const Flag kFlags[] = {
    {"models", &A::models, "Hub names or folders. Only config.json is read, and the weights are random"},
    {"batch_sizes", &A::batch_sizes, "Default: 8"},
    {"sequence_lengths", &A::sequence_lengths, "Default: 8 32 128 512"},
    {"inference", &A::inference, "Measure a forward pass (default)", true},
    {"training", &A::training, "Measure a forward and a backward pass, with dropout"},
    {"speed", &A::speed, "Measure time (default)", true},
    {"memory", &A::memory, "Measure memory (default)", true},
    {"cuda", &A::cuda, "Use a GPU if there is one (default)", true},
    {"fp16", &A::fp16, "Half precision, on a GPU"},
    {"torchscript", &A::torchscript, "The fused plan in a CUDA graph, and not the unfused stream"},
    {"only_pretrain_model", &A::only_pretrain_model, "Ignore the config's architectures"},
    {"repeat", &A::repeat, "Groups of 10 calls, of which the fastest counts (default: 3)"},
    {"multi_process", &A::multi_process, "A fresh process for each cell (default)", true},
    {"trace_memory_line_by_line", &A::trace_memory_line_by_line, "Add the last cell's memory by layer"},
    {"save_to_csv", &A::save_to_csv, "Write the five files below"},
    {"inference_time_csv_file", &A::inference_time_csv_file, "Default: inference_time_T.csv, where T is the Unix time"},
    {"inference_memory_csv_file", &A::inference_memory_csv_file, "Default: inference_memory_T.csv"},
    {"train_time_csv_file", &A::train_time_csv_file, "Default: train_time_T.csv"},
    {"train_memory_csv_file", &A::train_memory_csv_file, "Default: train_memory_T.csv"},
    {"env_info_csv_file", &A::env_info_csv_file, "Default: env_info_T.csv"},
    {"env_print", &A::env_print, "Print the environment", true},
    {"log_print", &A::log_print, "Append what is printed to the log"},
    {"log_filename", &A::log_filename, "Default: log_T.csv"},
    {"tpu", IgnoredSwitch{}, "No effect", true},
    {"verbose", IgnoredSwitch{}, "No effect"},
    {"fp16_opt_level", IgnoredText{}, "No effect"},
    {"torch_xla_tpu_print_metrics", IgnoredSwitch{}, "No effect"},
    {"help", &A::help, "Print this"},
    {"framework", &A::framework, "What is measured: floorline (default) or pytorch", false, true},
    {"python", &A::python, "For pytorch: one that has it and transformers (default: the first found)", false, true},
    {"configs", &A::configs, "A config file for each model, whose name is then only a label", false, true},
    {"legacy_rounding", &A::legacy_rounding, "Round times as transformers did, to 3 decimals and to 4 in CSV", false, true},
    {"json_file", &A::json_file, "Write every cell with all its samples, reasons and summaries", false, true},
};
// clang-format on

template <typename... Parts>
[[noreturn]] void misuse(fmt::format_string<Parts...> message, Parts&&... parts) {
  throw Error(fmt::format(message, std::forward<Parts>(parts)...), ErrorKind::kUsage);
}

// As argparse decides it: a negative number, or a word with a space in it, is a value.
bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && !std::isdigit(static_cast<unsigned char>(word[1])) &&
         word.substr(0, word.find('=')).find(' ') == word.npos;
}

struct Spelling {
  std::string name;
  const Flag* flag;
  bool is_negated;
};

std::optional<Spelling> find_flag(const std::string& word) {
  if (!word.starts_with("--") && word != "-h") return std::nullopt;
  std::string name = word == "-h" ? "help" : word.substr(2);
  std::ranges::replace(name, '-', '_');
  std::vector<Spelling> matches;
  for (const Flag& flag : kFlags) {
    for (const bool is_negated : {false, true}) {
      Spelling spelling{(is_negated ? "no_" : "") + std::string(flag.name), &flag, is_negated};
      if (is_negated && !flag.can_be_negated) continue;
      if (spelling.name == name) return spelling;
      if (!flag.is_ours && !name.empty() && spelling.name.starts_with(name)) matches.push_back(spelling);
    }
  }
  if (matches.size() <= 1) return matches.empty() ? std::nullopt : std::optional(matches.front());
  std::string names;
  for (const Spelling& match : matches) names += (names.empty() ? "--" : ", --") + match.name;
  misuse("{} is ambiguous: it could be {}", word, names);
}

// Takes a flag's values from the front of `values`, and leaves any that it has no use for.
class Assigner {
 public:
  Assigner(Arguments& arguments, const Spelling& spelling, std::vector<std::string>& values)
      : arguments_(arguments), spelling_(spelling), values_(values) {}

  void operator()(IgnoredSwitch) { take_switch(); }
  void operator()(IgnoredText) { take(); }
  void operator()(bool A::* member) { arguments_.*member = take_switch(); }
  void operator()(int A::* member) { arguments_.*member = take_count(); }
  void operator()(std::string A::* member) { arguments_.*member = take(); }

  void operator()(std::vector<int> A::* member) {
    for (arguments_.*member = {take_count()}; !values_.empty();) (arguments_.*member).push_back(take_count());
  }

  void operator()(std::vector<std::string> A::* member) {
    for (arguments_.*member = {take()}; !values_.empty();) (arguments_.*member).push_back(take());
  }

 private:
  std::string take() {
    if (values_.empty() || values_.front().empty()) misuse("--{} needs a value", spelling_.name);
    std::string value = std::move(values_.front());
    values_.erase(values_.begin());
    return value;
  }

  int take_count() {
    const int most = spelling_.name == "repeat" ? 100'000 : 1 << 30;
    const std::string word = take();
    int count = 0;
    if (std::from_chars(word.data(), word.data() + word.size(), count).ptr != word.data() + word.size() || count < 1 ||
        count > most)
      misuse("--{}: expected a whole number from 1 to {}, found \"{}\"", spelling_.name, most, word);
    return count;
  }

  bool take_switch() {
    if (values_.empty()) return !spelling_.is_negated;
    const std::string word = take(), lower = lower_case(word);
    for (const std::string_view yes : {"yes", "true", "t", "y", "1"})
      if (lower == yes) return !spelling_.is_negated;
    for (const std::string_view no : {"no", "false", "f", "n", "0"})
      if (lower == no) return spelling_.is_negated;
    misuse("--{}: expected yes, true, t, y or 1, or no, false, f, n or 0; found \"{}\"", spelling_.name, word);
  }

  Arguments& arguments_;
  const Spelling& spelling_;
  std::vector<std::string>& values_;
};

Arguments with_default_files() {
  const auto named = [now = std::time(nullptr)](std::string_view stem) { return fmt::format("{}_{}.csv", stem, now); };
  return {.log_filename = named("log"),
          .inference_time_csv_file = named("inference_time"),
          .inference_memory_csv_file = named("inference_memory"),
          .train_time_csv_file = named("train_time"),
          .train_memory_csv_file = named("train_memory"),
          .env_info_csv_file = named("env_info")};
}

void check_together(const Arguments& arguments) {
  constexpr size_t kMostCells = 10'000;
  if (arguments.models.empty()) misuse("give at least one model, as in --models google-bert/bert-base-cased");
  if (!arguments.configs.empty() && arguments.configs.size() != arguments.models.size())
    misuse("--configs: expected one for each of {} models, found {}", arguments.models.size(),
           arguments.configs.size());
  if (arguments.framework != "floorline" && !arguments.measures_pytorch())
    misuse("--framework: expected floorline or pytorch, found \"{}\"", arguments.framework);
  if (arguments.trace_memory_line_by_line && !arguments.memory) misuse("--trace_memory_line_by_line needs --memory");
  if (arguments.models.size() * arguments.batch_sizes.size() * arguments.sequence_lengths.size() > kMostCells)
    misuse("expected at most {} cells. Split the sweep into several", kMostCells);
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> words) {
  Arguments arguments = with_default_files();
  std::vector<std::string> unknown;
  for (auto word = words.begin(); word != words.end();) {
    const auto end = std::find_if(word + 1, words.end(), looks_like_flag);
    std::vector<std::string> values(word + 1, end);
    const size_t equals = word->find('=');
    if (const std::optional<Spelling> spelling = find_flag(word->substr(0, equals))) {
      if (equals != word->npos) values.insert(values.begin(), word->substr(equals + 1));
      std::visit(Assigner(arguments, *spelling, values), spelling->flag->target);
    } else {
      unknown.push_back(*word);
    }
    unknown.insert(unknown.end(), values.begin(), values.end());
    word = end;
  }
  if (arguments.help) return arguments;
  if (!unknown.empty()) {
    const auto flags = names_of(kFlags, [](const Flag& flag) { return fmt::format("--{}", flag.name); });
    const std::string hint = unknown.front().starts_with('-') ? suggest(unknown.front(), flags) : "";
    misuse("these arguments are not known: {}{}", fmt::join(unknown, " "), hint.empty() ? "" : '.' + hint);
  }
  arguments.framework = lower_case(arguments.framework);
  check_together(arguments);
  return arguments;
}

std::string help_text() {
  constexpr std::string_view kValues[] = {"",   " X",    "",     " N",
                                          " X", " N...", " X..."};  // In the order of a Flag's targets.
  std::string text =
      "The benchmark that transformers had until 4.48, with its flags, tables and files.\n"
      "Usage: floorline hf-benchmark --models NAME... [OPTIONS]\n\n";
  for (const Flag& flag : kFlags)
    text += fmt::format(
        "  {:<33} {}\n",
        fmt::format("--{}{}{}", flag.can_be_negated ? "[no_]" : "", flag.name, kValues[flag.target.index()]),
        flag.help);
  return text +
         "\nA name may have hyphens for underscores, and a switch may be given yes or no.\n\nExamples:\n  floorline "
         "hf-benchmark --models distilbert/distilgpt2 --batch_sizes 1 --sequence_lengths 8\n";
}

}  // namespace floorline::hf
