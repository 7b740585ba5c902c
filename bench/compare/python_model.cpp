#include <fmt/core.h>

#include <algorithm>

#include "base/whole_file.h"
#include "bench/compare/python.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

constexpr int64_t kShardElements = 1 << 27;  // A file is made in memory, which holds it twice.

// Returns the tensors' names.
std::vector<std::string> write_parameters(const std::filesystem::path& file, const std::vector<Parameter>& parameters,
                                          const WeightSource& weights) {
  TensorMap tensors;
  for (const Parameter& parameter : parameters) {
    Tensor& tensor = tensors[parameter.names.front()] = Tensor::zeros(parameter.shape);
    weights.read(parameter, 0, tensor.floats());
    // Whether transformers ties a decoder's two biases depends on the config.
    if (parameter.shape.size() == 1)
      for (const std::string& name : parameter.names) tensors.try_emplace(name, tensor);
  }
  write_safetensors(file, tensors);
  return names_of(tensors);
}

// As save_pretrained() does: one file, or shards with an index.
void write_checkpoint(const std::filesystem::path& folder, const std::vector<Parameter>& parameters,
                      const WeightSource& weights) {
  std::vector<std::vector<Parameter>> shards(1);
  int64_t elements = 0;
  for (const Parameter& parameter : parameters) {
    const int64_t own = element_count(parameter.shape);
    if (elements > 0 && elements + own > kShardElements) shards.emplace_back(), elements = 0;
    shards.back().push_back(parameter);
    elements += own;
  }
  const std::filesystem::path whole = folder / "model.safetensors";
  if (shards.size() == 1) {
    write_parameters(whole, parameters, weights);
    return;
  }
  std::filesystem::remove(whole);  // An earlier model's would be read in place of the index.
  Json index{{"metadata", Json::object()}};
  for (size_t i = 0; i < shards.size(); ++i) {
    const std::string file = fmt::format("model-{}.safetensors", i + 1);
    for (const std::string& name : write_parameters(folder / file, shards[i], weights))
      index["weight_map"][name] = file;
  }
  write_file(folder / "model.safetensors.index.json", to_text(index));
}

Json sentence_modules_json(const SentenceFolder* folder) {
  if (!folder) return {{"modules", {{{"name", "1_Pooling"}, {"config", Json::object()}}}}, {"truncate_dim", nullptr}};
  Json modules = Json::array();
  for (const SentenceModule& module : std::span(folder->modules()).subspan(1))
    modules.push_back({{"name", module.name}, {"config", Json::parse(module.config().json_text())}});
  return {{"modules", modules}, {"truncate_dim", field(Json::parse(folder->settings().json_text()), "truncate_dim")}};
}

}  // namespace

Json describe_for_python(const ModelSource& source, const NetworkOptions& options,
                         const std::filesystem::path& folder) {
  const LoadedNetwork loaded = load_network(source, options);
  const SentenceFolder* sentence = source.sentence_folder();
  Json json{{"config", Json::parse(source.config().json_text())}, {"head", name_in(kHeadNames, loaded.network.head)}};
  if (loaded.network.head == Head::kSentenceEmbedding)
    json["sentence"] =
        sentence_modules_json(sentence && sentence->supported_head() == loaded.network.head ? sentence : nullptr);

  const auto is_added = [&](const Parameter& parameter) {
    const std::string& name = parameter.names.front();
    const auto holds = [&](const SentenceModule& module) { return name.starts_with(module.name + '.'); };
    return std::ranges::count(loaded.seeded, name) > 0 || (sentence && std::ranges::any_of(sentence->modules(), holds));
  };
  std::vector<Parameter> own, added;
  for (const Parameter& parameter : loaded.parameters) (is_added(parameter) ? added : own).push_back(parameter);
  write_parameters(folder / "added.safetensors", added, *loaded.weights);
  json["added_weights"] = folder / "added.safetensors";

  if (!options.random_weights && !source.is_preset()) {
    json["weights"] = source.local_transformer();
    return json;
  }
  write_checkpoint(folder, own, *loaded.weights);
  json["config"].erase("transformers_weights");
  write_file(folder / "config.json", to_text(json["config"]));
  json["weights"] = folder;
  return json;
}

}  // namespace floorline
