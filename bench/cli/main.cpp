#include <csignal>
#include <new>

#include "bench/cli/commands.h"
#include "bench/cli/common_options.h"
#include "bench/cli/console.h"
#include "bench/cli/copy_result.h"
#include "bench/cli/effective_options.h"
#include "bench/cli/file_use.h"
#include "bench/cli/help_options.h"
#include "bench/cli/kernel_options.h"
#include "bench/cli/option_kinds.h"
#include "bench/cli/profile_options.h"
#include "bench/cli/sweep_options.h"
#include "bench/hf_benchmark/command.h"
#include "bench/sweep/interruption.h"
#include "weights/checkpoint.h"

namespace floorline {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;
constexpr int kInconclusive = 3;

// What the parser cannot see, since it depends on several options at once.
void check_usage(const Options& options, const std::string& command) {
  const bool has_tensors = !options.tensors_file.empty();
  refuse_if(!options.texts.empty() + !options.input_file.empty() + has_tensors > 1,
            "give only one of TEXT, --input and --tensors");
  refuse_if(!options.pairs.empty() && options.pairs.size() != options.texts.size() && options.texts.size() != 1,
            "give one --pair for each TEXT, or one TEXT for them all");
  refuse_if(options.prompt_name && !options.has_texts_or_file(), "--prompt-name goes with texts");
  refuse_if(options.columns.size() > 2, "--column takes the text's column and at most one more");
  refuse_if(!options.lengths.empty() && (options.has_texts_or_file() || has_tensors),
            "--seq is for random ids, so it cannot go with other input");
  refuse_if(!options.batch_sizes.empty() && has_tensors, "--batch cannot go with --tensors, which is one batch");
  refuse_if(options.batch_sizes.size() > 1 && options.has_texts_or_file(),
            "with TEXT or --input, --batch takes one number");
  refuse_if(
      (options.random.mask != Mask::kNone || options.random.labels) && (options.has_texts_or_file() || has_tensors),
      "--mask and --loss are for random input, so they cannot go with other input");
  refuse_if(command != "bench" && command != "compare" &&
                std::max({options.batch_sizes.size(), options.lengths.size(), options.precisions.size()}) > 1,
            "only bench and compare take several values in --batch, --seq or --dtype");
  refuse_if(options.generates() && options.random.labels, "generating has no loss, so it cannot go with --loss");
  refuse_if(options.generates() && (options.backward || options.dropout),
            "--backward and --dropout are for training, so they cannot go with generating");
  refuse_if(options.trace_folder && options.trace_folder->empty(), "--trace needs the name of a folder");
  refuse_if(options.trace_folder && (options.probe == Probe::kNone || options.probe == Probe::kNvtx),
            "--trace needs times, so --probe must be events or cupti");
  refuse_if(options.generates() && options.padding == Padding::kCompute,
            "generating drops padding, so it cannot go with --padding compute");
  refuse_if(options.generates() && options.save_layers,
            "--save-layers is for a forward pass, so it cannot go with generating");
  refuse_if(options.generates() && command == "profile" && !options.save_file.empty(),
            "only run can --save what it generates");
  refuse_if(command == "tokenize" && !options.has_texts_or_file(), "give TEXT or --input");
}

// Input from a pipe or a terminal may come long after the model was loaded.
bool waits_for_input(const Options& options) {
  std::error_code absent;
  return std::filesystem::is_other(options.input_file == "-" ? "/dev/stdin" : options.input_file, absent);
}

void add_commands(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, void (*action)(const Options&), const char* help) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    return *command->callback([&options, command, action] {
      for (const CLI::Option* option : command->get_options())
        if (option->count() > 0) options.flags.insert(option->get_name());
      if (action == bench_command || action == compare_command) finish_sweep_options(*command, options);
      check_usage(options, command->get_name());
      if (action == profile_command) finish_profile_options(*command, options);
      check_options_take_effect(options, command->get_name());
      if (action != run_command || !waits_for_input(options)) read_weights_in_place();
      // A sweep's worker has the sweep's command line, and writes none of its files.
      const Destinations destinations(options.serves ? FileUse{} : file_use(options, command->get_name()));
      action(options);
    });
  };
  CLI::App& run = add("run", run_command, "The model's answer, and its latency");
  CLI::App& tokenize =
      add("tokenize", tokenize_command, "The ids that the model would get, before padding and truncation");
  CLI::App& profile = add("profile", profile_command, "Where the time goes, layer by layer");
  CLI::App& bench =
      add("bench", bench_command, "Latency and memory for each model, --dtype, --batch and --seq (lists such as 1,8)");
  CLI::App& compare =
      add("compare", compare_command, "The same beside PyTorch, with the difference split into its causes");
  CLI::App& merge = add("merge", merge_command, "One result from the shards of a sweep");
  CLI::App& report = add("report", report_command, "Results as one HTML page");
  add_diff_options(add("diff", diff_command,
                       "Two results, overall and by layer; exits with 1 on a slow-down, and 3 if they are too noisy"),
                   options);
  add_kernel_commands(app, options);
  app.add_subcommand(hf::kCommand, "transformers' removed benchmark, with its flags, tables and files");
  CLI::App& info = add("info", info_command, "The machine, and a model if one is named");

  for (CLI::App* command : {&run, &tokenize, &profile}) {
    add_model(*command, options)->required();
    command->add_option("TEXT", options.texts, "Texts to give it")->type_name("");
  }
  add_model(info, options);
  for (CLI::App* command : {&merge, &report})
    command->add_option("FILE", options.result_files, "Results, as --output wrote them")->required()->type_name("");

  for (CLI::App* command : {&run, &profile, &bench, &compare}) add_running_options(*command, options);
  add_text_options(tokenize, options);
  add_loading_options(info, options);
  for (CLI::App* command : {&profile, &bench, &compare, &info})
    command->add_flag("--remeasure", options.remeasure, "Measure the device's ceilings anew, and cache those");
  add_compare_options(compare, options);
  for (CLI::App* command : {&bench, &compare}) add_sweep_options(*command, options);

  for (CLI::App* command : {&run, &tokenize, &profile, &bench, &compare, &merge, &info})
    command->add_flag("--json", options.json, "Print JSON")->group("Output");
  for (CLI::App* command : {&profile, &bench, &compare, &merge})
    command->add_option("--output", options.output_file, "Write the JSON to a file too")
        ->type_name("FILE")
        ->group("Output");
  for (CLI::App* command : {&profile, &bench, &compare})
    command->add_option("--label", options.label, "A name for this result, kept in its JSON and traces")
        ->group("Output");
  for (CLI::App* command : {&run, &profile}) add_saving_options(*command, options);
  for (CLI::App* command : {&bench, &compare, &merge}) add_table_formats(*command, options, command != &bench);
  add_profile_options(profile, options);
  report.add_option("--output", options.output_file, "Default: the first file's name, with .html")->type_name("FILE");
  report.add_option("--label", options.label, "The page's title");
  report.add_flag("--show-texts", options.shows_texts, "Keep the input texts in the commands that the page shows");
}

int refuse_usage(const std::string& cause) {
  note(cause + (cause.ends_with('.') || cause.ends_with('?') ? "" : ".") + " See --help.");
  return kBadUsage;
}

int run_command_line(int argc, char** argv) {
  Options options{.command_line = {argv, argv + argc}};
  CLI::App app("Runs a model with no framework underneath, and shows where the time goes.", "floorline");
  app.set_version_flag("--version", "floorline " FLOORLINE_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(38);
  add_commands(app, options);
  add_examples(app);
  try {
    if (argc > 1 && options.command_line[1] == hf::kCommand) {
      hf::run_benchmark(std::span(options.command_line).subspan(2));  // Its flags follow other rules.
    } else if (argc > 1 && options.command_line[1] == kCopyResultCommand) {
      copy_result(std::span(options.command_line).subspan(2));
    } else {
      app.parse(argc, argv);
    }
  } catch (const hf::UsageError& error) {
    return refuse_usage(error.what());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return refuse_usage(explain_usage(app, error));
  }
  return 0;
}

}  // namespace
}  // namespace floorline

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails as one to a full disk does.
  try {
    return floorline::run_command_line(argc, argv);
  } catch (const floorline::Interrupted& interrupted) {
    if (interrupted.signal != SIGPIPE)
      floorline::note("interrupted. The same command goes on from any points that were finished.");
    interrupted.end_process();
  } catch (const floorline::Inconclusive& doubt) {
    floorline::note(doubt.what());
    return floorline::kInconclusive;
  } catch (const std::bad_alloc&) {
    floorline::note("out of memory. Use a smaller batch or model.");
  } catch (const std::exception& error) {
    floorline::note(error.what());
  }
  return floorline::kBadInput;
}
