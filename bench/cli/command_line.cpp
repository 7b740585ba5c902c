#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include "base/error.h"
#include "bench/cli/commands.h"
#include "bench/hf_benchmark/arguments.h"
#include "bench/request/options.h"

namespace floorline {
namespace {

// CLI11 would take the text "[MASK]" for a list, and drop its brackets. No argument can hold this, and it prevents
// that.
constexpr char kNoList = '\0';

constexpr std::pair<Command, const char*> kPurposes[] = {
    {Command::kRun, "The model's answer, and its latency"},
    {Command::kTokenize, "The ids that the model would get, before padding and truncation"},
    {Command::kProfile, "Where the time goes, layer by layer"},
    {Command::kBench, "Latency and memory for each model, --dtype, --batch and --seq (lists such as 1,8)"},
    {Command::kCompare, "The same beside PyTorch, with the difference split into its causes"},
    {Command::kAnalyze, "Where the time goes in a trace of torch.profiler or Nsight Systems, and what to change"},
    {Command::kFloor, "A model's floor and memory on named GPUs, from its config alone"},
    {Command::kMerge, "One result from the shards of a sweep"},
    {Command::kReport, "Results as one HTML page"},
    {Command::kDiff, "Two results, overall and by layer; exits with 1 on a slow-down, and 3 if they are too noisy"},
    {Command::kInfo, "The machine, and a model if one is named"},
    {Command::kKernelsList, "The variants; at a shape, what each needs and which is chosen"},
    {Command::kKernelsCheck, "Every variant against the float64 reference; exits with 1 on a fault"},
    {Command::kKernelsBench, "The same, with hot and cold times, rates, floors, registers and shared memory"},
    {Command::kKernelsTune, "Time the candidates anew, and keep the times in the tuning cache"},
};

// Each runs as it stands, after those above it.
constexpr std::pair<std::string_view, std::string_view> kExamples[] = {
    {"floorline", "run distilbert/distilbert-base-uncased-finetuned-sst-2-english \"A fine film.\""},
    {"floorline", "profile preset:distilbert"},
    {"floorline", "compare preset:distilbert"},
    {"floorline", "profile --help"},
    {"run", "run distilbert/distilbert-base-uncased-finetuned-sst-2-english \"A fine film.\" --json"},
    {"run", "run openai-community/gpt2 \"The meaning of life is\" --max-new-tokens 10"},
    {"tokenize", "tokenize google-bert/bert-base-uncased \"Who wrote it?\" --pair \"Ada did.\""},
    {"profile", "profile preset:distilbert --batch 2 --seq 64 --sort time"},
    {"profile", "profile preset:mnist --trace traces --output before.json"},
    {"analyze", "analyze traces"},
    {"analyze", "analyze traces --group op --output analysis.json"},
    {"floor", "floor preset:gpt2 --gpu h100,a100,rtx4090 --dtype bf16 --seq 512 --max-new-tokens 128"},
    {"bench", "bench preset:mnist --batch 1,64 --shard 1/2 --output 1.json"},
    {"bench", "bench preset:mnist --batch 1,64 --shard 2/2 --output 2.json"},
    {"bench", "bench preset:distilbert --dtype fp32,bf16 --csv sweep.csv"},
    {"compare", "compare preset:mnist --against eager,frozen --output result.json"},
    {"merge", "merge 1.json 2.json --output after.json"},
    {"report", "report result.json --output report.html"},
    {"diff", "diff before.json after.json --threshold 5"},
    {"kernels", "kernels list"},
    {"kernels list", "kernels list linear --shape 16x768x3072"},
    {"kernels check", "kernels check preset:mnist --batch 2"},
    {"kernels bench", "kernels bench linear --shape 16x768x3072+gelu"},
    {"kernels tune", "kernels tune preset:mnist"},
    {"info", "info"},
    {"info", "info preset:gpt2 --json"},
};

std::string path_of(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return (parent && parent->get_parent() ? path_of(*parent) + ' ' : "") + command.get_name();
}

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options())
    if (option->nonpositional() && !option->get_group().empty()) flags.push_back(option->get_name());
  return flags;
}

// Of the first word that `command` could not place, if that is a mistyped option or command.
std::optional<std::string> explain_stray_word(const CLI::App& command) {
  const std::vector<std::string> words = command.remaining();
  const std::vector<std::string> below = names_of(command.get_subcommands({}), &CLI::App::get_name);
  for (const std::string& word : words) {
    if (word == "--") break;
    if (word.starts_with('-')) {
      const std::string flag = word.substr(0, word.find('='));
      return fmt::format("{} has no option {}.{}", path_of(command), flag, suggest(flag, flags_of(command)));
    }
    if (!below.empty() && command.get_subcommands().empty())
      return fmt::format("{} has no command \"{}\". It has {}.{}", path_of(command), word, fmt::join(below, ", "),
                         suggest(word, below));
  }
  return std::nullopt;
}

void add_examples(CLI::App& app) {
  std::string text = "Examples:";
  for (const auto& [command, example] : kExamples)
    if (command == path_of(app)) text += fmt::format("\n  floorline {}", example);
  app.footer(text);
  for (CLI::App* below : app.get_subcommands({})) add_examples(*below);
}

// What is wrong with a command line that `app` has refused.
std::string explain_usage(const CLI::App& app, const CLI::ParseError& error) {
  std::optional<std::string> stray = explain_stray_word(app);
  for (const CLI::App* command = &app; !stray && !command->get_subcommands().empty();) {
    command = command->get_subcommands().front();
    stray = explain_stray_word(*command);
  }
  return stray.value_or(error.what());
}

void add_arguments(CLI::App& command, Request request) {
  using enum Command;
  const auto add = [&](const std::string& name, const std::string& help) {
    return command.add_option(name, CLI::callback_t(), help)->type_name("");
  };
  const auto add_many = [&](const char* name, const char* help) {
    return add(name, help)->expected(1, -1)->allow_extra_args();
  };
  if (request.is_for_kernels()) {
    add("MODEL", "An op such as linear, or a model for all its ops' shapes (default: every op)");
  } else if (request.is_sweep()) {
    add_many("MODEL", "Checkpoint folders, hub names, configs or presets; then any texts")->required();
  } else if (request.is(kDiff)) {
    add_many("FILE", "The result before, and the result after")->required()->expected(2);
  } else if (request.is(kAnalyze)) {
    add_many("FILE", "Traces (.json, .json.gz, .sqlite, .nsys-rep), or a folder of them; - is stdin")->required();
  } else if (request.is(kMerge, kReport)) {
    add_many("FILE", "Results, as --output wrote them")->required();
  } else {
    add("MODEL",
        "A checkpoint folder, a hub name, a config.json, the MNIST net's .safetensors, or preset:NAME for "
        "distilbert, bert-base, gpt2, llama-1b or mnist")
        ->required(!request.is(kInfo));
    if (!request.is(kInfo, kFloor)) add_many("TEXT", "Texts to give it");
  }

  for (const Option& option : options_of(request)) {
    const bool is_switch = option.arity == Option::Arity::kSwitch, is_one = option.arity == Option::Arity::kOne;
    CLI::Option* added = is_switch ? command.add_flag(option.flag)
                                   : add(option.flag, "")->type_name(option.value_name + (is_one ? "" : " ..."));
    added->description(option.help)->group(option.group);
    if (!is_one) added->take_all();
  }
}

// No hub name has a space in it.
bool is_a_text(const std::string& word) {
  std::error_code absent;
  return word.find(' ') != word.npos && !std::filesystem::exists(word, absent);
}

void read_arguments(const CLI::App& command, Request& request) {
  Words& texts = request.input.texts;
  for (const CLI::Option* option : command.get_options()) {
    Words words = option->results();
    for (std::string& word : words) std::erase(word, kNoList);
    if (words.empty()) continue;
    const std::string name = option->get_name();
    option->nonpositional() ? set_option(request, name, words)
                            : words.swap(name == "MODEL"  ? request.models
                                         : name == "TEXT" ? texts
                                                          : request.result_files);
  }
  if (!request.is_sweep()) return;
  Words& models = request.models;
  const auto first_text = std::stable_partition(models.begin() + 1, models.end(), std::not_fn(is_a_text));
  if (first_text != models.end() && !texts.empty()) fail(ErrorKind::kUsage, "give every text with --text, or none");
  texts.insert(texts.end(), first_text, models.end());
  models.erase(first_text, models.end());
}

}  // namespace

std::optional<Request> parse_command_line(const Words& words) {
  std::optional<Request> request;
  CLI::App app("Runs a model with no framework underneath, and shows where the time goes.", "floorline");
  app.set_version_flag("--version", "floorline " FLOORLINE_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(38);
  CLI::App* parent = &app;
  for (const auto& [which, purpose] : kPurposes) {
    if (which == Command::kKernelsList)
      parent = app.add_subcommand("kernels", "List, check, time and tune the kernels of an op or a model")
                   ->require_subcommand(1);
    const std::string_view path = name_in(kCommandNames, which);
    CLI::App* command = parent->add_subcommand(std::string(path.substr(path.find(' ') + 1)), purpose);
    const Request empty{.command = which, .command_line = words};
    add_arguments(*command, empty);
    command->callback([&request, command, empty] { read_arguments(*command, request.emplace(empty)); });
  }
  app.add_subcommand(hf::kCommand, "transformers' removed benchmark, with its flags, tables and files");
  add_examples(app);

  Words reversed(words.rbegin(), words.rend() - 1);
  for (std::string& word : reversed)
    if (word.starts_with('[')) word += kNoList;
  try {
    app.parse(reversed);
  } catch (const CLI::Success& help) {
    app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw Error(explain_usage(app, error), ErrorKind::kUsage);
  }
  return request;
}

}  // namespace floorline
