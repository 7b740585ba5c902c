#include "engine/models/network.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/names.h"
#include "engine/models/architectures.h"
#include "engine/models/heads.h"
#include "engine/models/sentence_heads.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

constexpr Architecture kArchitectures[] = {
    {.model_type = "bart", .base_prefix = "model", .language_head = Head::kSeq2SeqLm, .build = build_bart},
    {.model_type = "bert", .base_prefix = "bert", .language_head = Head::kMaskedLm, .build = build_bert},
    {.model_type = "distilbert",
     .base_prefix = "distilbert",
     .language_head = Head::kMaskedLm,
     .build = build_distilbert},
    {.model_type = "gpt2", .base_prefix = "transformer", .language_head = Head::kCausalLm, .build = build_gpt2},
    {.model_type = "llama", .base_prefix = "model", .language_head = Head::kCausalLm, .build = build_llama},
    {.model_type = "mistral", .base_prefix = "model", .language_head = Head::kCausalLm, .build = build_mistral},
    {.model_type = "mnist", .default_head = Head::kImageClassification, .build = build_mnist},
    {.model_type = "qwen2", .base_prefix = "model", .language_head = Head::kCausalLm, .build = build_qwen2},
    {.model_type = "qwen3", .base_prefix = "model", .language_head = Head::kCausalLm, .build = build_qwen3},
    {.model_type = "roberta", .base_prefix = "roberta", .language_head = Head::kMaskedLm, .build = build_roberta},
    {.model_type = "xlm-roberta",
     .base_prefix = "roberta",
     .language_head = Head::kMaskedLm,
     .build = build_xlm_roberta},
};

// What any model type may have, and transformers would build another model from.
void refuse_other_models(const Config& config) {
  refuse_key(config, "auto_map",
             fmt::format("It names classes of the checkpoint's own, whose code is never run. {}", kUseAnalyze));
  for (const char* key : {"quantization_config", "quantization"})
    refuse_key(config, key,
               fmt::format("Quantized checkpoints do not run: save the model unquantized. {}", kUseAnalyze));
  refuse_key(config, "configuration_files", "Put the config that is meant in the place of this one.");
  refuse_key(config, "per_layer_config", "All layers must have the same settings.");
}

bool is_mixture_of_experts(const Config& config) {
  return config.has("num_local_experts") || config.has("num_experts") || config.has("n_routed_experts");
}

}  // namespace

Head head_of(const Config& config) {
  const Architecture& architecture = architecture_of(config);
  constexpr std::pair<std::string_view, Head> kClassEndings[] = {
      {"ForSequenceClassification", Head::kSequenceClassification},
      {"ForTokenClassification", Head::kTokenClassification},
      {"ForQuestionAnswering", Head::kQuestionAnswering},
      {"ForMaskedLM", Head::kMaskedLm},
      {"ForPreTraining", Head::kMaskedLm},
      {"ForCausalLM", Head::kCausalLm},
      {"ForConditionalGeneration", Head::kSeq2SeqLm},
      {"LMHeadModel", Head::kCausalLm},
      {"DoubleHeadsModel", Head::kCausalLm},
      {"Model", Head::kNone},
  };
  const std::vector<std::string> classes = config.texts("architectures");
  if (classes.empty()) return architecture.default_head;
  for (const auto& [ending, head] : kClassEndings)
    if (classes.front().ends_with(ending)) return head;
  fail("{}: \"architectures\": the head of {} is not supported. Choose one with --head; \"none\" runs the base model.",
       config.source(), classes.front());
}

const Architecture& architecture_of(const Config& config) {
  refuse_other_models(config);
  const std::vector<std::string> known_types = names_of(kArchitectures, &Architecture::model_type);
  if (!config.has("model_type"))
    fail("{}: \"model_type\" is missing. Add it, as one of: {}.", config.source(), fmt::join(known_types, ", "));
  const std::string model_type = config.text("model_type", "");
  for (const Architecture& known : kArchitectures)
    if (known.model_type == model_type) return known;
  const bool has_experts = is_mixture_of_experts(config);
  fail("{}: \"model_type\": expected one of {}, found \"{}\", {}which is not supported. {}{}", config.source(),
       fmt::join(known_types, ", "), model_type, has_experts ? "a mixture of experts, " : "", kUseAnalyze,
       has_experts ? "" : suggest(model_type, known_types));
}

Network build_network(const Config& config, const WeightSource& weights, std::optional<Head> head,
                      const SentenceFolder* folder) {
  const Architecture& architecture = architecture_of(config);
  Network network{.model_type = architecture.model_type, .head = head ? *head : head_of(config)};
  if (network.head == Head::kSentenceEmbedding) {
    if (architecture.language_head.value_or(Head::kSeq2SeqLm) == Head::kSeq2SeqLm) refuse_head(config, network);
    network.head = Head::kNone;
    architecture.build(config, weights, network);
    network.head = Head::kSentenceEmbedding;
    embed_sentences(folder, weights, network);
    return network;
  }
  architecture.build(config, weights, network);
  if (network.head == Head::kSequenceClassification) score_as_saved(folder, config, network);
  return network;
}

}  // namespace floorline
