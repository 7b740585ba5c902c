#include "tokenizer/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "tokenizer/bert_text.h"
#include "tokenizer/classes.h"
#include "tokenizer/decoding.h"
#include "tokenizer/description.h"
#include "tokenizer/normalizers.h"
#include "tokenizer/word_cache.h"

namespace floorline {
namespace {

using Builder = void (*)(const TokenizerSources& sources, TokenizerPipeline& pipeline);

struct NamedBuilder {
  std::string_view name;
  Builder build;
  bool gives_type_ids = false;  // Unless "model_input_names" says otherwise.
};

constexpr NamedBuilder kClasses[] = {
    {"BertTokenizer", build_bert, true},
    {"DistilBertTokenizer", build_bert},
    {"ElectraTokenizer", build_bert, true},
    {"MobileBertTokenizer", build_bert, true},
    {"GPT2Tokenizer", build_gpt2},
    {"RobertaTokenizer", build_roberta},
    {"BartTokenizer", build_roberta},
    {"XLMRobertaTokenizer", build_xlm_roberta},
    {"T5Tokenizer", build_t5},
    {"LlamaTokenizer", build_llama},
    {"Qwen2Tokenizer", build_qwen2},
    {"PreTrainedTokenizer", build_as_described},
    {"TokenizersBackend", build_as_described},
};
constexpr NamedBuilder kModelTypes[] = {
    {"bert", build_bert, true}, {"distilbert", build_bert},    {"gpt2", build_gpt2},
    {"roberta", build_roberta}, {"bart", build_roberta},       {"xlm-roberta", build_xlm_roberta},
    {"t5", build_t5},           {"llama", build_as_described}, {"qwen3", build_qwen2},
};
// For these, transformers passes over the class that the checkpoint names.
constexpr NamedBuilder kOverridingModelTypes[] = {{"mistral", build_as_described}, {"qwen2", build_qwen2}};
constexpr NamedBuilder kTellingFiles[] = {
    {"tokenizer.json", build_as_described},
    {"vocab.txt", build_bert, true},
    {"vocab.json", build_gpt2},
    {kSentencePieceFiles[0], build_bare_sentence_piece},
    {kSentencePieceFiles[1], build_bare_sentence_piece},
    {kSentencePieceFiles[2], build_bare_sentence_piece},
};

NamedBuilder find_builder(std::span<const NamedBuilder> builders, const Setting& setting) {
  std::string name = setting.text();
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  std::vector<std::string_view> known;
  for (const NamedBuilder& builder : builders) {
    if (builder.name == name) return builder;
    known.push_back(builder.name);
  }
  setting.refuse(fmt::format("{}", fmt::join(known, " or ")), kUnsupportedTokenizer);
}

NamedBuilder choose_builder(const TokenizerSources& sources) {
  const Setting model_config = sources.read_optional("config.json");
  for (const NamedBuilder& builder : kOverridingModelTypes) {
    if (model_config["model_type"].text_or("") == builder.name) return builder;
  }
  if (const Setting name = sources.config["tokenizer_class"]) return find_builder(kClasses, name);
  if (const Setting name = model_config["tokenizer_class"]) return find_builder(kClasses, name);
  if (const Setting name = model_config["model_type"]) return find_builder(kModelTypes, name);
  for (const NamedBuilder& builder : kTellingFiles) {
    if (sources.files.may_have(builder.name)) return builder;
  }
  fail("{}. Add the model's tokenizer, or pass the ids with --tensors.",
       sources.files.lacks("tokenizer.json or vocabulary file"));
}

// transformers writes 1e30 where it knows of no limit.
std::optional<int> read_max_length(const Setting& config) {
  const Setting length = config[config.has("model_max_length") ? "model_max_length" : "max_len"];
  if (!length || length.number() > std::numeric_limits<int>::max()) return {};
  if (length.number() < 1) length.refuse("a positive number");
  return static_cast<int>(length.number());
}

bool read_cuts_from_start(const TokenizerSources& sources) {
  const Setting side = sources.config["truncation_side"];
  if (!side) return sources.description["truncation"]["direction"].text_or("Right") == "Left";
  if (side.text() != "left" && side.text() != "right") side.refuse(R"("left" or "right")");
  return side.text() == "left";
}

bool read_gives_type_ids(const Setting& config, bool fallback) {
  const Setting names = config["model_input_names"];
  if (!names) return fallback;
  return std::ranges::any_of(names.items(), [](const Setting& name) { return name.text() == "token_type_ids"; });
}

bool read_closes_spaces(const Setting& config, const TokenizerPipeline& pipeline) {
  const Setting insists = config["clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"];
  return config["clean_up_tokenization_spaces"].flag_or(false) && (!pipeline.keeps_spaces || insists.flag_or(false));
}

void refuse_unsupported_settings(const Setting& config) {
  if (const Setting classes = config["auto_map"]; classes.is_list() || !classes.keys().empty())
    classes.refuse("no class of the checkpoint's own", "Its code is never run: pass the ids with --tensors.");
  if (const Setting fix = config["fix_mistral_regex"]; fix.flag_or(false))
    fix.refuse("false", "Remove the key to cut words by the pattern in tokenizer.json.");
  if (const Setting others = config["fast_tokenizer_files"]; !others.items().empty())
    others.refuse("nothing", "Remove the key to use tokenizer.json.");
}

}  // namespace

TokenizerPipeline load_pipeline(const ModelFiles& files, const TokenizerOptions& options) {
  const TokenizerSources sources(files);
  refuse_unsupported_settings(sources.config);
  const NamedBuilder builder = choose_builder(sources);
  TokenizerPipeline pipeline{.added_vocabulary = Vocabulary(files.name() + ": added tokens"),
                             .model_max_length = read_max_length(sources.config),
                             .cuts_from_start = read_cuts_from_start(sources),
                             .gives_type_ids = read_gives_type_ids(sources.config, builder.gives_type_ids)};
  builder.build(sources, pipeline);
  if (options.lowercase)
    pipeline.normalizer = normalize_in_turn(BertNormalizer{.lowercase = true}, std::move(pipeline.normalizer));
  if (read_closes_spaces(sources.config, pipeline)) pipeline.decoders.emplace_back(SpaceCloser());
  pipeline.model = with_word_cache(std::move(pipeline.model));
  return pipeline;
}

}  // namespace floorline
