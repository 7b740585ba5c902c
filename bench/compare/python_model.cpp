#include <algorithm>

#include "base/whole_file.h"
#include "bench/compare/python.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

void write_parameters(const std::filesystem::path& file, const std::vector<Parameter>& parameters,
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
  write_parameters(folder / "model.safetensors", own, *loaded.weights);
  json["config"].erase("transformers_weights");
  write_file(folder / "config.json", to_text(json["config"]));
  json["weights"] = folder;
  return json;
}

}  // namespace floorline
