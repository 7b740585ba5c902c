#include "engine/models/loaded_network.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "weights/random_weights.h"

namespace floorline {
namespace {

// A checkpoint's weights, with seeded ones for a head that it lacks. Building a network checks each parameter, which is
// how this learns of them all.
class CompletedWeights final : public WeightSource {
 public:
  CompletedWeights(std::unique_ptr<WeightSource> stored, std::string base_prefix)
      : stored_(std::move(stored)), base_prefix_(std::move(base_prefix)) {}

  const std::vector<Parameter>& checked() const { return checked_; }
  const WeightSource& stored() const { return *stored_; }

  bool has(const Parameter& parameter) const override { return stored_->has(parameter); }
  bool stores_apart(const Parameter& own, const Parameter& tied) const override {
    return stored_->stores_apart(own, tied);
  }

  void check(const Parameter& parameter) const override {
    if (has(parameter) || !is_of_head(parameter.names.front())) stored_->check(parameter);
    checked_.push_back(parameter);
  }

  void read(const Parameter& parameter, int64_t first, std::span<float> values) const override {
    (has(parameter) ? *stored_ : *seeded_).read(parameter, first, values);
  }

 private:
  // A classifier's pooler lies in the base model, but only some heads save it.
  bool is_of_head(const std::string& name) const {
    return !base_prefix_.empty() &&
           (!name.starts_with(base_prefix_ + '.') || name.starts_with(base_prefix_ + ".pooler."));
  }

  std::unique_ptr<WeightSource> stored_;
  std::unique_ptr<WeightSource> seeded_ = random_weights(0);
  std::string base_prefix_;  // Empty if there is no head.
  mutable std::vector<Parameter> checked_;
};

// "encoder.layer.3.*" for any tensor of that layer.
std::string layer_or_whole(const std::string& name) {
  for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1))
    if (dot > 0 && std::isdigit(static_cast<unsigned char>(name[dot - 1]))) return name.substr(0, dot) + ".*";
  return name;
}

std::string list_tensors(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 12;
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    if (std::string group = layer_or_whole(name); std::ranges::count(shown, group) == 0) {
      if (shown.size() == kMostShown) return fmt::format("{} and more", fmt::join(shown, ", "));
      shown.push_back(std::move(group));
    }
  }
  return fmt::to_string(fmt::join(shown, ", "));
}

// A buffer that older versions saved, or part of a stock head that is not the one in use.
bool is_rightly_unused(std::string_view name, const std::vector<Parameter>& used) {
  constexpr std::string_view kBuffers[] = {"position_ids",  ".attn.bias",           ".attn.masked_bias",
                                           ".version",      ".num_batches_tracked", "final_logits_bias",
                                           "shared.weight", "rotary_emb.inv_freq"};
  constexpr std::string_view kHeads[] = {"cls.predictions.",
                                         "cls.seq_relationship.",
                                         "classification_head.",
                                         "classifier.",
                                         "lm_head.",
                                         "multiple_choice_head.",
                                         "pooler.",
                                         "pre_classifier.",
                                         "qa_outputs.",
                                         "score.",
                                         "vocab_"};
  const auto is_of_other_head = [&](std::string_view head) {
    return name.starts_with(head) &&
           std::ranges::none_of(used, [&](const Parameter& parameter) { return parameter.names[0].starts_with(head); });
  };
  return std::ranges::any_of(kBuffers, [&](std::string_view buffer) { return name.ends_with(buffer); }) ||
         std::ranges::any_of(kHeads, is_of_other_head);
}

void report_mismatches(const ModelSource& source, const WeightSource& stored, const NetworkOptions& options,
                       LoadedNetwork& loaded) {
  for (const Parameter& parameter : loaded.parameters)
    if (!stored.has(parameter)) loaded.seeded.push_back(parameter.names.front());
  const std::string_view head = name_in(kHeadNames, loaded.network.head);
  if (!loaded.seeded.empty() && !options.seeds_missing_head)
    fail(
        "{}: tensor \"{}\" is missing, so the head {} has no answer to give. Use weights that were trained with that "
        "head. To time it, profile, bench and compare fill it with seeded weights.",
        source.name(), loaded.seeded.front(), head);
  if (!loaded.seeded.empty())
    loaded.notices.push_back(fmt::format("{} lacks the head {}, so these are seeded and the outputs mean nothing: {}",
                                         source.name(), head, list_tensors(loaded.seeded)));

  std::vector<std::string> unused = stored.tensors_besides(loaded.parameters);
  std::erase_if(unused, [&](const std::string& name) { return is_rightly_unused(name, loaded.parameters); });
  if (!unused.empty())
    loaded.notices.push_back(
        fmt::format("{} holds tensors that its config leaves unused: {}", source.name(), list_tensors(unused)));
}

// What the hub's being out of reach may have changed.
void report_doubts(const ModelFiles& files, bool may_be_embedder, LoadedNetwork& loaded) {
  if (std::string reason = files.why_outdated(); !reason.empty()) loaded.notices.push_back(std::move(reason));
  if (may_be_embedder && files.may_have("modules.json") && !files.has("modules.json"))
    loaded.notices.push_back(files.lacks("modules.json") +
                             ". If it is an embedding model, its own pooling is missing from this answer");
}

void check_weights_fit(const std::string& name, const Graph& graph, const Destination& destination) {
  double values = 0;
  for (const TensorSpec& tensor : graph.tensors)
    if (const auto* weight = std::get_if<Weight>(&tensor.source)) values += element_count(weight->shape);
  const size_t each = size_of(storage_type(destination.precision));
  const double bytes = values * each, room = destination.device.memory_bytes;
  if (bytes > room)
    fail(ErrorKind::kTooLarge,
         "out of memory: {} needs {:.1f} GB for its {}-bit weights, and there are {:.1f} GB on {}. Use a smaller "
         "model{}.",
         name, bytes / 1e9, 8 * each, room / 1e9, destination.device.name,
         2 * values <= room ? ", or --dtype bf16" : "");
}

}  // namespace

LoadedNetwork load_network(const ModelSource& source, const NetworkOptions& options,
                           std::optional<Destination> destination) {
  const Config config = source.config();
  const SentenceFolder* folder = source.sentence_folder();
  const Head head = options.head ? *options.head : folder ? folder->head() : head_of(config);
  if (folder && folder->supported_head() != head) folder = nullptr;

  // By the config alone, so that the refusal comes before any download.
  if (destination)
    check_weights_fit(source.name(), build_network(config, *random_weights(0), head).graph, *destination);

  const bool has_head = head != Head::kNone && head != Head::kSentenceEmbedding;
  auto weights = std::make_unique<CompletedWeights>(source.weights(options.random_weights, folder != nullptr),
                                                    has_head ? std::string(architecture_of(config).base_prefix) : "");
  LoadedNetwork loaded{.network = build_network(config, *weights, head, folder)};
  loaded.parameters = weights->checked();
  report_mismatches(source, weights->stored(), options, loaded);
  if (source.files()) report_doubts(*source.files(), head == Head::kNone && !options.head && !folder, loaded);
  loaded.weights = std::move(weights);
  return loaded;
}

}  // namespace floorline
