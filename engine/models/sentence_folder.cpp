#include "engine/models/sentence_folder.h"

#include "base/error.h"
#include "base/inner_path.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

constexpr size_t kMostModules = 64;
constexpr std::string_view kRunsTransformerAlone = "\"--head none\" runs the transformer alone.";

std::string class_of(const std::string& type) { return type.substr(type.rfind('.') + 1); }

// Whatever cached the modules' configs asked for this file too, so if the hub is out of reach and it is not cached, the
// model has none.
Config read_if_present(const ModelFiles& files, std::string_view file) {
  if (const auto path = files.find(file)) return Config::read(*path);
  return Config::parse("{}", fmt::format("{}/{}", files.name(), file));
}

SentenceModule read_module(const Config& entry, size_t index, const ModelFiles& files) {
  const std::string type = entry.text("type", ""), path = entry.text("path", "");
  if (!path.empty() && !is_inner_path(path))
    fail("{}: \"path\": expected a folder inside the model's, found \"{}\".", entry.source(), path);
  return {entry.source(), type, fmt::format("{}_{}", index, class_of(type)), Subfolder(files, path)};
}

// The transformer must hand on what its task usually does.
void check_transformer(const Config& config, bool is_reranker) {
  refuse_other_keys(config,
                    {"max_seq_length", "do_lower_case", "transformer_task", "modality_config", "module_output_name",
                     "unpad_inputs", "query_length", "document_length", "query_expansion"});
  require_text(config, "transformer_task", is_reranker ? "sequence-classification" : "feature-extraction");
  require_text(config, "module_output_name", is_reranker ? "scores" : "token_embeddings");
  const Config modalities = config.section("modality_config"), text = modalities.section("text");
  refuse_other_keys(modalities, {"text"});
  require_text(text, "method", "forward");
  require_text(text, "method_output_name", is_reranker ? "logits" : "last_hidden_state");
}

}  // namespace

bool SentenceModule::is(std::string_view kind) const {
  return type.starts_with("sentence_transformers.") && class_of(type) == kind;
}

Config SentenceModule::config() const {
  const auto path = files.find("config.json");
  if (!path && !is("Normalize")) fail("{}, which {} needs.", files.lacks("config.json"), origin);
  return path ? Config::read(*path) : Config::parse("{}", origin);
}

void SentenceModule::refuse(std::string_view expected) const {
  fail("{}: \"type\": expected {}, found \"{}\", which is not supported. {}", origin, expected, type,
       kRunsTransformerAlone);
}

std::optional<SentenceFolder> SentenceFolder::open(const ModelFiles& files) {
  const auto path = files.find("modules.json");
  if (!path) return std::nullopt;
  const std::vector<Config> entries = Config::read_list(*path);
  if (entries.empty() || entries.size() > kMostModules)
    fail("{}: expected 1 to {} modules, found {}.", path->string(), kMostModules, entries.size());
  std::vector<SentenceModule> modules;
  modules.reserve(entries.size());
  for (const Config& entry : entries) modules.push_back(read_module(entry, modules.size(), files));
  if (const SentenceModule& first = modules.front(); !first.is("Transformer") && !first.files.has("config.json"))
    fail("{}: \"type\": expected a Transformer, found \"{}\", which is not supported.", first.origin, first.type);
  return SentenceFolder(read_if_present(files, "config_sentence_transformers.json"), std::move(modules));
}

std::optional<Head> SentenceFolder::supported_head() const {
  const std::string kind = settings_.text("model_type", "SentenceTransformer");
  if (kind == "SentenceTransformer") return Head::kSentenceEmbedding;
  return kind == "CrossEncoder" ? std::optional(Head::kSequenceClassification) : std::nullopt;
}

Head SentenceFolder::head() const {
  if (const std::optional<Head> head = supported_head()) return *head;
  fail("{}: \"model_type\": expected SentenceTransformer or CrossEncoder, found \"{}\", which is not supported. {}",
       settings_.source(), settings_.text("model_type", ""), kRunsTransformerAlone);
}

// Early versions named the file for the model's type.
Config SentenceFolder::transformer_settings() const {
  for (const std::string_view type : {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    Config config = read_if_present(transformer_files(), fmt::format("sentence_{}_config.json", type));
    if (!config.keys().empty()) return config;
  }
  return Config::parse("{}", modules_.front().origin);
}

TextFormat SentenceFolder::text_format() const {
  const bool is_reranker = head() == Head::kSequenceClassification;
  if (!modules_.front().is("Transformer")) modules_.front().refuse("sentence-transformers' own Transformer");
  const Config config = transformer_settings();
  check_transformer(config, is_reranker);

  TextFormat format{.always_truncates = true, .lowercase = config.flag("do_lower_case", false)};
  if (config.has("max_seq_length")) format.max_length = config.integer("max_seq_length", 0, 1, INT32_MAX);
  if (!is_reranker) format.prompts = {{"query", ""}, {"document", ""}};
  const Config prompts = settings_.section("prompts");
  for (const std::string& name : prompts.keys()) format.prompts[name] = prompts.text(name, "");
  if (settings_.has("default_prompt_name")) {
    const std::string name = settings_.text("default_prompt_name", "");
    if (!format.prompts.contains(name))
      fail("{}: \"default_prompt_name\": expected one of its \"prompts\", found \"{}\".", settings_.source(), name);
    format.default_prompt = format.prompts[name];
  }
  return format;
}

}  // namespace floorline
