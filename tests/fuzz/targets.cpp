// Each target gives bytes to a parser as a file, and then uses what it made. An Error is a right answer. Any other
// exception, a sanitizer's report, a hang or a huge allocation is a finding. FUZZ_TARGET names the one to run.

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/environment_variables.h"
#include "base/error.h"
#include "base/json_file.h"
#include "base/names.h"
#include "base/temporary_folder.h"
#include "bench/analyze/analyze.h"
#include "bench/analyze/comparison_advice.h"
#include "bench/input/idx_file.h"
#include "bench/input/text_file.h"
#include "bench/recording/ncu_metrics.h"
#include "bench/report/diff.h"
#include "bench/report/report.h"
#include "bench/result/result_file.h"
#include "bench/result/sweep_record.h"
#include "engine/models/generation_config.h"
#include "engine/models/loaded_network.h"
#include "engine/runtime/cost.h"
#include "engine/runtime/model.h"
#include "kernels/workbench/tuning_cache.h"
#include "tokenizer/chat_templates.h"
#include "tokenizer/tokenizer.h"
#include "weights/hub/folder_or_hub.h"
#include "weights/random_weights.h"
#include "weights/safetensors.h"

namespace floorline::test {
namespace {

namespace fs = std::filesystem;

fs::path put_file(const fs::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

template <typename Action>
void allowing_errors(const Action& action) {
  try {
    action();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is no finding.
  }
}

const std::shared_ptr<const Device>& cpu() {
  static const std::shared_ptr<const Device> device = open_cpu(1);
  return device;
}

// JSON alone is a header, to which this adds the length and some data.
void fuzz_safetensors(const fs::path& folder, std::string_view bytes) {
  std::string file(bytes);
  if (const uint64_t length = bytes.size(); bytes.starts_with('{'))
    file = std::string(reinterpret_cast<const char*>(&length), sizeof length) + file + std::string(64, '\x7F');
  for (const auto& [name, tensor] : read_safetensors(put_file(folder / "in.safetensors", file))) tensor.to_floats();
}

void fuzz_config(const fs::path& folder, std::string_view bytes) {
  constexpr size_t kMostPlannedNodes = 400;  // More only take longer.
  std::unique_ptr<WeightSource> weights = random_weights(0);
  Network network = build_network(Config::read(put_file(folder / "config.json", bytes)), *weights, std::nullopt);
  count_params(network.graph);
  if (network.graph.nodes.size() > kMostPlannedNodes) return;
  PlanKey key{.capacity = {.sequences = 1, .tokens = 1, .longest = 1}};
  if (network.decoder) key.capacity.decoder = key.capacity.side(false);
  Model(std::move(network), std::move(weights), cpu(), {}).ops_of(key);
}

// An object from the files' names to their texts or their JSON.
void put_files(const fs::path& folder, std::string_view bytes, std::initializer_list<const char*> names) {
  const nlohmann::json files = parse_json(bytes, "input");
  for (const char* name : names) {
    if (const auto file = files.find(name); file != files.end()) {
      fs::create_directories((folder / name).parent_path());
      put_file(folder / name, file->is_string() ? file->get<std::string>() : file->dump());
    }
  }
}

// The settings beside a config: those of generation, and sentence-transformers'.
void fuzz_folder(const fs::path& folder, std::string_view bytes) {
  put_files(folder, bytes,
            {"config.json", "generation_config.json", "modules.json", "config_sentence_transformers.json",
             "sentence_bert_config.json", "1/config.json", "2/config.json"});
  const ModelSource source(folder);
  const Network network = load_network(source, {.random_weights = true}).network;
  count_params(network.graph);
  if (network.generates()) read_generation_config(generation_file_of(source, network), network, {});
}

void use_tokenizer(const fs::path& folder) {
  const Tokenizer tokenizer(*open_model_files(folder));
  for (const char* text :
       {"", "The cat's  [MASK] <mask> sat\n<extra_id_0> ab!", "Cafe\u0301 \u4F60\u597D \U0001F600"}) {
    allowing_errors([&] {
      const Encoding encodings[] = {tokenizer.encode(text), tokenizer.encode(text, "a b", {.max_length = 9})};
      tokenizer.pad(encodings);
      std::vector<int32_t> ids{0, 1, 2};
      for (const Token& token : encodings[0]) ids.push_back(token.id);
      tokenizer.decode(ids);
    });
  }
}

void fuzz_tokenizer(const fs::path& folder, std::string_view bytes) {
  put_files(folder, bytes,
            {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json",
             "vocab.txt", "vocab.json", "merges.txt", "chat_template.jinja"});
  allowing_errors([&] { read_chat_templates(*open_model_files(folder)); });
  use_tokenizer(folder);
}

void fuzz_sentencepiece(const fs::path& folder, std::string_view bytes) {
  put_file(folder / "spiece.model", bytes);
  put_file(folder / "tokenizer.model", bytes);
  constexpr const char* kConfigs[] = {"{}", R"({"model_type": "t5"})", R"({"model_type": "llama"})",
                                      R"({"tokenizer_class": "LlamaTokenizer"})"};
  put_file(folder / "config.json", kConfigs[bytes.size() % std::size(kConfigs)]);
  use_tokenizer(folder);
}

void fuzz_idx(const fs::path& folder, std::string_view bytes) {
  IdxFile file(put_file(folder / "images", bytes));
  while (file.items_left() > 0) file.read(64);
}

void fuzz_texts(const fs::path& folder, std::string_view bytes) {
  for (const char* name : {"in.txt", "in.csv", "in.tsv", "in.jsonl", "in.json"})
    allowing_errors([&] {
      for (const auto reader = open_text_file(put_file(folder / name, bytes), {}); reader->next();) continue;
    });
}

// What report, diff and merge do.
void fuzz_results(const fs::path& folder, std::string_view bytes) {
  Result result = read_result(put_file(folder / "result.json", bytes));
  advise_on_comparisons(result.results);
  report_page(result.results, {});
  const View view{.sections = {Section::kLayers, Section::kKernels, Section::kMemory, Section::kSteps, Section::kOps}};
  for (const Format format : {Format::kText, Format::kJson, Format::kCsv, Format::kMarkdown})
    render(result, format, view, {.width = 80});
  grid_csv(result);
  allowing_errors([&] {
    const Diff diff = diff_results(result, result, 0.05);
    diff_text(diff);
    diff_json(diff);
  });
  if (!result.sweep) return;
  SweepRecord record(result.kind, result.environment,
                     {.options = result.sweep->options, .points = result.sweep->points});
  if (record.objection_to(result)) return;
  record.take_from(result);
  result_json(record.result());
}

void fuzz_tuning(const fs::path& folder, std::string_view bytes) {
  const auto open = [&] { return TuningCache(folder, *cpu(), {}, [](const std::string&) {}); };
  put_file(open().file(), bytes);
  TuningCache cache = open();
  cache.store(Add{}, {{"vector", 1}});
  if (open().find(Add{}).at("vector") != 1 || !cache.find_in_bucket(Add{}).at(0).is_same_shape) std::abort();
}

// A trace or an export, by its first bytes. What is made of it must be a sound result in turn.
void fuzz_trace(const fs::path& folder, std::string_view bytes) {
  const std::string file = put_file(folder / "trace", bytes);
  Request request{.command = Command::kAnalyze, .result_files = {file}, .execution = {.threads = 1}};
  complete(request);
  const std::string stored = result_json(analyze(request));
  allowing_errors([&] { fuzz_results(folder, stored); });
  request.analysis = {.gpus = {"h100"}, .like = file};
  analyze(request);
}

void fuzz_ncu(const fs::path& folder, std::string_view bytes) { read_ncu_metrics(put_file(folder / "ncu.csv", bytes)); }

using Target = void (*)(const fs::path&, std::string_view);

constexpr Names<Target, 12> kTargets{{{"safetensors", fuzz_safetensors},
                                      {"config", fuzz_config},
                                      {"folder", fuzz_folder},
                                      {"tokenizer", fuzz_tokenizer},
                                      {"sentencepiece", fuzz_sentencepiece},
                                      {"idx", fuzz_idx},
                                      {"texts", fuzz_texts},
                                      {"results", fuzz_results},
                                      {"tuning", fuzz_tuning},
                                      {"trace", fuzz_trace},
                                      {"export", fuzz_trace},
                                      {"ncu", fuzz_ncu}}};

}  // namespace
}  // namespace floorline::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace floorline;
  static const test::Target target = value_in(test::kTargets, first_set({"FUZZ_TARGET"})).value();
  const TemporaryFolder folder;
  test::allowing_errors([&] { target(folder.path(), {reinterpret_cast<const char*>(data), size}); });
  return 0;
}
