#include "engine/models/sentence_heads.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "engine/graph/builder.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

constexpr Names<Function, 5> kDenseActivations{{{"Tanh", Function::kTanh},
                                                {"Identity", Function::kIdentity},
                                                {"GELU", Function::kGeluErf},
                                                {"ReLU", Function::kRelu},
                                                {"SiLU", Function::kSilu}}};

constexpr Names<Score, 3> kScoreActivations{
    {{"Sigmoid", Score::kSigmoid}, {"Identity", Score::kLogit}, {"Tanh", Score::kTanh}}};

// Before there was a list of modes, each had a flag. Their results stand in this order.
constexpr Names<Pooling, Pool::kMaxModes> kPoolingFlags{
    {{"pooling_mode_cls_token", Pooling::kFirst},
     {"pooling_mode_max_tokens", Pooling::kMax},
     {"pooling_mode_mean_tokens", Pooling::kMean},
     {"pooling_mode_mean_sqrt_len_tokens", Pooling::kMeanSqrtLength},
     {"pooling_mode_weightedmean_tokens", Pooling::kWeightedMean},
     {"pooling_mode_lasttoken", Pooling::kLast}}};

// From a class's full name, such as "torch.nn.modules.activation.Tanh".
template <typename Value, size_t kCount>
Value read_torch_class(const Config& config, std::string_view key, const Names<Value, kCount>& classes) {
  const std::string name = config.text(key, fmt::format("torch.nn.{}", classes.front().first));
  const std::optional<Value> value = value_in(classes, name.substr(name.rfind('.') + 1));
  if (!value || !name.starts_with("torch."))
    fail("{}: \"{}\": expected one of PyTorch's {}, found \"{}\", which is not supported.", config.source(), key,
         fmt::join(names_of(classes), ", "), name);
  return *value;
}

std::vector<Pooling> read_pooling_modes(const Config& config) {
  std::vector<Pooling> modes;
  if (!config.has("pooling_mode")) {
    for (const auto& [flag, mode] : kPoolingFlags)
      if (config.flag(flag, false)) modes.push_back(mode);
    return modes.empty() ? std::vector{Pooling::kMean} : modes;
  }
  const bool is_list = config.find("pooling_mode")->is_array();
  for (const std::string& name :
       is_list ? config.texts("pooling_mode") : std::vector{config.text("pooling_mode", "")}) {
    const std::optional<Pooling> mode = value_in(kPoolingNames, name);
    if (!mode)
      fail("{}: \"pooling_mode\": expected one of {}, found \"{}\".", config.source(),
           fmt::join(names_of(kPoolingNames), ", "), name);
    modes.push_back(*mode);
  }
  if (modes.empty() || modes.size() > Pool::kMaxModes)
    fail("{}: \"pooling_mode\": expected 1 to {} modes, found {}.", config.source(), Pool::kMaxModes, modes.size());
  return modes;
}

Value pooling_module(const Scope& scope, const Config& config, Value hidden, Network& network) {
  std::vector<std::string> known = names_of(kPoolingFlags);
  known.insert(known.end(), {"pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension"});
  refuse_other_keys(config, known);
  network.pools_without_prompt = !config.flag("include_prompt", true);
  return pool(scope, hidden, read_pooling_modes(config));
}

void require_width(const Config& config, std::string_view key, Value x) {
  if (const int width = read_width(config, key, x.width); width != x.width)
    fail("{}: \"{}\": expected {}, which the module before it gives, found {}.", config.source(), key, x.width, width);
}

void require_sentence_embedding(const Config& config) {
  for (const char* key : {"module_input_name", "module_output_name"}) require_text(config, key, "sentence_embedding");
}

Value dense_module(const Scope& scope, const Config& config, Value x) {
  refuse_other_keys(config, {"in_features", "out_features", "bias", "activation_function", "use_residual",
                             "module_input_name", "module_output_name"});
  require_sentence_embedding(config);
  require_width(config, "in_features", x);
  const int width = read_width(config, "out_features", x.width);
  const auto project = [&](const Scope& module, bool has_bias) {
    const Value weight = module.weight(module.parameter("weight", {width, x.width}));
    return linear(module, x, weight, has_bias ? module.weight(module.parameter("bias", {width})) : Value{});
  };

  Value y = project(scope / "linear", config.flag("bias", true));
  const Function function = read_torch_class(config, "activation_function", kDenseActivations);
  if (function != Function::kIdentity) y = activation(scope / "activation_function", y, function);
  if (!config.flag("use_residual", false)) return y;
  return add(scope, y, width == x.width ? x : project(scope / "residual", false));
}

Value after_pooling(const Scope& scope, const SentenceModule& module, Value x) {
  if (module.is("Dense")) return dense_module(scope, module.config(), x);
  if (module.is("Dropout")) return dropout(scope, x, read_fraction(module.config(), "dropout", 0.2));
  if (module.is("LayerNorm")) {
    require_width(module.config(), "dimension", x);
    return layer_norm(scope / "norm", x, 1e-5F);
  }
  if (!module.is("Normalize")) module.refuse("Dense, Dropout, LayerNorm or Normalize after the pooling");
  require_sentence_embedding(module.config());
  return normalize(scope, x);
}

Value apply_modules(const Scope& root, const SentenceFolder& folder, Value hidden, Network& network) {
  const std::vector<SentenceModule>& modules = folder.modules();
  if (modules.size() == 1)
    fail("{}: no Pooling follows it, so there is no embedding. \"--head none\" gives the tokens' states.",
         modules.front().origin);
  if (!modules[1].is("Pooling")) modules[1].refuse("Pooling after the transformer");
  Value x = pooling_module(root / modules[1].name, modules[1].config(), hidden, network);
  for (const SentenceModule& module : std::span(modules).subspan(2)) x = after_pooling(root / module.name, module, x);
  const int kept = folder.settings().integer("truncate_dim", x.width, 1, INT32_MAX);
  return kept < x.width ? columns(root, x, 0, kept) : x;
}

// Versions of CrossEncoder have kept it in three places.
std::optional<Score> saved_activation(const SentenceFolder* folder, const Config& config) {
  const auto read = [](const Config& place, std::string_view key) {
    return place.has(key) ? std::optional(read_torch_class(place, key, kScoreActivations)) : std::nullopt;
  };
  std::optional<Score> score = folder ? read(folder->settings(), "activation_fn") : std::nullopt;
  if (!score) score = read(config.section("sentence_transformers"), "activation_fn");
  return score ? score : read(config, "sbert_ce_default_activation_function");
}

}  // namespace

void embed_sentences(const SentenceFolder* folder, const WeightSource& weights, Network& network) {
  network.text = folder ? folder->text_format() : TextFormat{.always_truncates = true};
  const Scope root(network.graph, weights);
  std::vector<Output>& outputs = network.graph.outputs;
  const Value hidden = outputs.front().value;
  const Value embedding =
      folder ? apply_modules(root, *folder, hidden, network) : pool(root / "1_Pooling", hidden, {Pooling::kMean});
  outputs.insert(outputs.begin(), {.name = "sentence_embedding", .value = embedding});  // The first is checked for NaN.
}

void score_as_saved(const SentenceFolder* folder, const Config& config, Network& network) {
  if (folder && folder->modules().size() > 1) folder->modules()[1].refuse("no module after a reranker's transformer");
  const std::optional<Score> saved = saved_activation(folder, config);
  if (!folder && !saved) return;
  network.text = folder ? folder->text_format() : TextFormat{.always_truncates = true};
  if (network.labels.size() == 1) {
    network.score = saved.value_or(Score::kSigmoid);
  } else if (saved && saved != Score::kLogit) {  // CrossEncoder's default for several labels. Answers hold the logits.
    network.score = *saved;
  }
}

}  // namespace floorline
