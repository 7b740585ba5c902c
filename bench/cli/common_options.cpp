#include "bench/cli/common_options.h"

#include <fmt/core.h>

#include "bench/cli/option_kinds.h"

namespace floorline {
namespace {

constexpr Names<Mask, 3> kMaskNames{{{"none", Mask::kNone}, {"ones", Mask::kOnes}, {"ragged", Mask::kRagged}}};
const CLI::Validator kPositive = CLI::Range(1, 1 << 30).description("");

void set_device(Options& options, const std::string& word) {
  const std::optional<DeviceChoice> choice = DeviceChoice::parse(word);
  if (!choice) throw CLI::ValidationError("--device", fmt::format("expected {}, found {}", DeviceChoice::kForms, word));
  options.device = *choice;
}

void add_real(CLI::App& command, const std::string& flag, std::optional<float>& target, float most,
              const std::string& help) {
  const auto set = [&target, flag, most](float value) {
    if (!(value >= 0 && value <= most))
      throw CLI::ValidationError(flag, fmt::format("expected 0 to {}, found {}", most, value));
    target = value;
  };
  command.add_option_function<float>(flag, set, help)->type_name("X");
}

// Only run reads the checkpoint's generation config.
void add_generation_options(CLI::App& command, Options& options) {
  const bool answers = command.get_name() == "run";
  command.option_defaults()->group(answers
                                       ? "Generation (defaults: the checkpoint's generation config, else as shown)"
                                       : "Generation (plain decoding: greedy, without a temperature, top-k or top-p)");
  add_count(command, "--max-new-tokens", options.max_new_tokens, 1, answers ? "Default: 20" : "Exactly this many");
  if (answers)
    command.add_option("--beams", options.beams, "For beam search; 1 is none (default: 1)")
        ->check(CLI::Range(1, BeamSettings::kMostBeams).description(""))
        ->type_name("N");
  add_real(command, "--temperature", options.temperature, kMaxTemperature,
           "Sample, dividing the logits by X (default: 1); 0 turns sampling off");
  add_count(command, "--top-k", options.top_k, 0,
            fmt::format("Sample from the N likeliest tokens; 0 is all (default: {})", answers ? kDefaultTopK : 0));
  add_real(command, "--top-p", options.top_p, 1, "Sample from the fewest whose probabilities reach X (default: 1)");
  command
      .add_option("--seed", options.seed,
                  "Of dropout, or of the first prompt's draws; the next has 1 more (default: 0)")
      ->type_name("N");
}

}  // namespace

CLI::Option* add_model(CLI::App& command, Options& options) {
  return command
      .add_option_function<std::string>(
          "MODEL", [&](const std::string& model) { options.models = {model}; },
          "A checkpoint folder, a hub name, a config.json, the MNIST net's .safetensors, or preset:NAME for "
          "distilbert, bert-base, gpt2 or mnist")
      ->type_name("");
}

void add_loading_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Model and device");
  add_choice(command, "--head", options.head, kHeadNames,
             "none, sentence-embedding, sequence-classification, token-classification, question-answering, masked-lm, "
             "causal-lm or seq2seq-lm (default: the checkpoint's)");
  command.add_flag("--random-weights", options.random_weights, "Seeded weights; only the config is read");
  command
      .add_option_function<std::string>(
          "--device", [&](const std::string& word) { set_device(options, word); },
          "Default: auto, the first GPU if there is one")
      ->type_name("auto|cpu|cuda[:N]");
  const auto set_precisions = [&](const std::vector<std::string>& words) {
    options.precisions.clear();
    for (const std::string& word : words) options.precisions.push_back(parse_choice("--dtype", kPrecisionNames, word));
    options.precision = options.precisions.front();
  };
  add_words(command, "--dtype", set_precisions, "Default: fp32. On the CPU, 16 bits apply to weights only")
      ->type_name(list_choices(kPrecisionNames));
  command.add_option("--threads", options.threads, "For the CPU (default: all)")->check(kPositive)->type_name("N");
}

void add_text_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Input");
  command.add_option("--pair", options.pairs, "The second text of a pair: one for each TEXT, or several for one")
      ->allow_extra_args(false);
  command
      .add_option("--prompt-name", options.prompt_name,
                  "Which of an embedding model's prompts goes before each text (default: its default)")
      ->type_name("NAME");
  auto* input = command
                    .add_option("--input", options.input_file,
                                "Texts (.txt, .csv, .tsv, .json, .jsonl) or IDX images; - is stdin")
                    ->type_name("FILE");
  add_list(command, "--column", options.columns, "The text's column, and its pair's")->type_name("A[,B]")->needs(input);
}

void add_shape_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Input");
  add_list(command, "--batch", options.batch_sizes, "Inputs in a batch (default: 1 of random ids, or 64 images)")
      ->check(kPositive)
      ->type_name("N");
  add_list(command, "--seq", options.lengths, "Length of random ids (default: 16)")->check(kPositive)->type_name("N");
  add_choice(command, "--mask", options.random.mask, kMaskNames, "For random ids (default: none)");
  command.add_flag("--loss", options.random.labels, "Give random input random labels, so that the loss is computed");
}

void add_plan_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Execution and timing");
  command.add_flag("--backward", options.backward, "A training step: the loss, and every parameter's gradient");
  command.add_flag("--dropout", options.dropout, "Turn dropout on, at the config's rates");
  add_choice(command, "--fuse", options.fuse, kSwitchNames, "Default: on");
  command
      .add_option("--kernels", options.kernels,
                  "auto (the default), library, own, experimental, or OP=NAME[:N][+auto],...")
      ->type_name("CHOICE");
  add_choice(command, "--padding", options.padding, kPaddingNames, "Default: skip, or compute when there is a loss");
  add_choice(command, "--pdl", options.overlap_kernels, kSwitchNames,
             "Start each kernel before the last has ended, from sm_90 on (default: off)");
  command.add_option("--plugin", options.plugins, "A library with kernels of your own; may be repeated")
      ->allow_extra_args(false)
      ->type_name("FILE");
}

void add_running_options(CLI::App& command, Options& options) {
  add_text_options(command, options);
  command
      .add_option("--labels", options.labels_file,
                  "The images' IDX labels (default: the file of that name beside them)")
      ->type_name("FILE")
      ->needs("--input");
  command.add_flag("--truncate", options.truncate, "Cut texts that are too long, instead of refusing them");
  command
      .add_option("--tensors", options.tensors_file, "Safetensors of inputs under PyTorch's names, such as input_ids")
      ->type_name("FILE");
  add_shape_options(command, options);
  add_generation_options(command, options);
  add_loading_options(command, options);
  add_plan_options(command, options);
  add_choice(command, "--launch", options.launch, kLaunchNames, "For a GPU (default: graph)");
  add_choice(command, "--tune", options.tuning, kTuningNames,
             "Choose kernels by their times (default: on in bench and compare, else auto: up to 3 s on a GPU, once)");
  add_choice(command, "--probe", options.probe, kProbeNames,
             "Adds passes with this probe (default: the least disturbing in profile, else none)");
  add_count(command, "--warmup", options.warmup, 0, "Default: until the time settles");
  add_count(command, "--runs", options.runs, 1, "Default: until the noise is under 0.5%, or a few seconds pass");
}

void add_saving_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Output");
  auto* save =
      command
          .add_option("--save", options.save_file, "Write the model's outputs and any gradients as fp32 safetensors")
          ->type_name("FILE");
  command.add_flag("--save-layers", options.save_layers, "Add each module's output to --save")->needs(save);
}

}  // namespace floorline
