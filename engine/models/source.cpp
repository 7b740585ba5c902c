#include "engine/models/source.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "base/error.h"
#include "base/inner_path.h"
#include "base/names.h"
#include "engine/models/network.h"
#include "engine/models/settings.h"
#include "weights/checkpoint.h"
#include "weights/hub/folder_or_hub.h"
#include "weights/random_weights.h"

namespace floorline {
namespace {

constexpr std::string_view kMnistConfig = R"({"model_type": "mnist"})";

// Llama 3.2 1B.
constexpr std::string_view kLlamaConfig = R"({
    "model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": 128256, "hidden_size": 2048,
    "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 32, "num_key_value_heads": 8,
    "max_position_embeddings": 131072, "rms_norm_eps": 1e-5, "tie_word_embeddings": true, "rope_theta": 500000.0,
    "rope_scaling": {"rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
                     "original_max_position_embeddings": 8192},
    "bos_token_id": 128000, "eos_token_id": 128001})";

// The other architectures' defaults are their base size.
constexpr Names<std::string_view, 5> kPresets{{
    {"preset:distilbert", R"({"model_type": "distilbert", "architectures": ["DistilBertForSequenceClassification"]})"},
    {"preset:bert-base", R"({"model_type": "bert", "architectures": ["BertForSequenceClassification"]})"},
    {"preset:gpt2", R"({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]})"},
    {"preset:llama-1b", kLlamaConfig},
    {"preset:mnist", kMnistConfig},
}};

Config preset_config(const std::string& name) {
  if (const std::optional<std::string_view> json = value_in(kPresets, name)) return Config::parse(*json, name);
  const std::vector<std::string> names = names_of(kPresets);
  fail("{}: no such preset. Choose one of: {}.{}", name, fmt::join(names, ", "), suggest(name, names));
}

bool is_file(const std::string& name) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(name, unreadable);
}

bool is_folder(const std::string& name) {
  std::error_code unreadable;
  return std::filesystem::is_directory(name, unreadable);
}

std::unique_ptr<WeightSource> open_mnist_weights(const std::string& file) {
  std::unique_ptr<WeightSource> weights = open_state_dict(file);
  if (!weights->has({.names = {"conv1.weight"}}))
    fail(
        "{}: a file alone is read as the MNIST net, and this one has no \"conv1.weight\". For another model, name the "
        "folder that holds its config.json.",
        file);
  return weights;
}

std::string read_weights_file(const Config& config) {
  std::string file = config.text("transformers_weights", "");
  const bool is_safetensors = file.ends_with(".safetensors") || file.ends_with(".safetensors.index.json");
  if (config.has("transformers_weights") && !(is_safetensors && is_inner_path(file)))
    fail("{}: \"transformers_weights\": expected a safetensors file or index inside the model's folder, found \"{}\".",
         config.source(), file);
  return file;
}

}  // namespace

ModelSource::ModelSource(std::string name, DownloadProgress progress) : name_(std::move(name)) {
  if (name_.starts_with("preset:")) {
    kind_ = Kind::kPreset;
  } else if (name_.ends_with(".json") && is_file(name_)) {
    kind_ = Kind::kConfigFile;
    files_ = open_model_files(std::filesystem::absolute(name_).parent_path());
  } else if (name_.ends_with(".gguf") && is_file(name_)) {
    fail(
        "{}: GGUF files, quantized or not, are not supported. Name the safetensors checkpoint that it was made from. "
        "{}",
        name_, kUseAnalyze);
  } else if (name_.ends_with(".safetensors") && !is_folder(name_)) {
    kind_ = Kind::kStateDict;
  } else {
    files_ = open_model_files(name_, std::move(progress));
    sentence_folder_ = SentenceFolder::open(*files_);
  }
}

std::string ModelSource::local_name() const {
  return kind_ == Kind::kCheckpoint ? std::filesystem::absolute(files_->folder()).string() : name_;
}

std::string ModelSource::local_transformer() const {
  return kind_ == Kind::kCheckpoint ? std::filesystem::absolute(files()->folder()).string() : name_;
}

Config ModelSource::config() const {
  if (is_preset()) return preset_config(name_);
  if (kind_ == Kind::kConfigFile) return Config::read(name_);
  if (kind_ == Kind::kStateDict) return Config::parse(kMnistConfig, name_);
  const auto path = files()->find("config.json");
  if (const auto adapter = files()->find("adapter_config.json"))
    fail(
        "{}: adapters are not supported. Merge it into the weights with PEFT's merge_and_unload(), and save that "
        "model.",
        adapter->string());
  if (!path) fail("{}. A model is a folder as save_pretrained() writes it.", files()->lacks("config.json"));
  return Config::read(*path);
}

std::unique_ptr<WeightSource> ModelSource::weights(bool random, bool with_modules) const {
  if (random || is_preset()) return random_weights(0);
  if (kind_ == Kind::kStateDict) return open_mnist_weights(name_);
  if (kind_ == Kind::kConfigFile)
    fail("{}: a config holds no weights. Name its folder, or pass --random-weights.", name_);
  const Config settings = config();
  CheckpointParts parts{.file = read_weights_file(settings)};
  if (with_modules)
    for (const SentenceModule& module : sentence_folder_->modules())
      if (module.has_weights()) parts.modules.emplace_back(module.name, &module.files);
  return open_checkpoint(*files(), std::string(architecture_of(settings).base_prefix), parts);
}

}  // namespace floorline
