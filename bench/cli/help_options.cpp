#include "bench/cli/help_options.h"

#include <fmt/ranges.h>

#include "base/names.h"

namespace floorline {
namespace {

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

}  // namespace

void add_examples(CLI::App& app) {
  std::string text = "Examples:";
  for (const auto& [command, example] : kExamples)
    if (command == path_of(app)) text += fmt::format("\n  floorline {}", example);
  app.footer(text);
  for (CLI::App* below : app.get_subcommands({})) add_examples(*below);
}

std::string explain_usage(const CLI::App& app, const CLI::ParseError& error) {
  std::optional<std::string> stray = explain_stray_word(app);
  for (const CLI::App* command = &app; !stray && !command->get_subcommands().empty();) {
    command = command->get_subcommands().front();
    stray = explain_stray_word(*command);
  }
  return stray.value_or(error.what());
}

}  // namespace floorline
