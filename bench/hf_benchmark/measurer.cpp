#include "bench/hf_benchmark/measurer.h"

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/interruption.h"
#include "base/whole_file.h"
#include "bench/compare/server.h"
#include "bench/output/console.h"
#include "bench/request/options.h"
#include "bench/result/json.h"
#include "weights/random_weights.h"
#include "weights/safetensors.h"

namespace floorline::hf {
namespace {

constexpr int kCallsInAGroup = 10;
constexpr int kWarmupCalls = 3;

// The config's first class, or else the base model for inference and the language model for training.
Network network_of(const Config& config, bool only_pretrain_model, bool is_training) {
  std::optional<Head> head;
  if (only_pretrain_model || config.texts("architectures").empty())
    head = is_training ? architecture_of(config).language_head : Head::kNone;
  Network network = build_network(config, *random_weights(0), head);
  if (network.images) fail("it takes images, and this benchmark gives ids.");
  if (is_training && !network.generates() && network.head != Head::kMaskedLm)
    fail(
        "training takes the ids as labels, which the head {} cannot. Pass --only_pretrain_model, or use floorline "
        "bench --backward.",
        name_in(kHeadNames, network.head));
  return network;
}

// The same ids serve for the encoder, the decoder and the labels.
Batch batch_of(const Network& network, const Cell& cell, bool is_training) {
  Batch batch = random_batch(network, cell.batch, cell.seq);
  if (network.decoder) batch.emplace("decoder_input_ids", batch.at("input_ids"));
  if (is_training) batch.emplace("labels", batch.at("input_ids"));
  return batch;
}

Json output_names(const Network& network, bool is_training) {
  Json names = Json::array();
  for (const Output& output : network.graph.outputs)
    if (output.name != "probabilities" && (output.name != "loss" || is_training)) names.push_back(output.name);
  return names;
}

// This command has no --tune.
void pass_on_notes(std::string_view notes) {
  std::string text(notes);
  for (size_t at = 0; (at = text.find(kHowToSkipTuning)) != text.npos;)
    text.erase(at, std::string_view(kHowToSkipTuning).size());
  print_aside(text);
}

// This command has no --head, and a config's file may be a temporary one.
std::string reason_for(const std::exception& error, const Config& config, const std::string& model) {
  std::string reason = as_error(error).what();
  if (reason.starts_with(config.source())) reason.replace(0, config.source().size(), model);
  if (const size_t advice = reason.rfind("Choose ");
      advice != reason.npos && reason.find("--head", advice) != reason.npos)
    reason.replace(advice, reason.npos, "Pass --only_pretrain_model to measure it without.");
  return reason;
}

double seconds_in_fastest_group(const std::vector<double>& samples_us) {
  double least_us = INFINITY;
  for (auto first = samples_us.begin(); first != samples_us.end(); first += kCallsInAGroup)
    least_us = std::min(least_us, std::accumulate(first, first + kCallsInAGroup, 0.0));
  return least_us / kCallsInAGroup / 1e6;
}

MemorySummary summarize_memory(const std::string& model, const Json& changes) {
  MemorySummary summary{.model = model};
  std::map<std::string, int> numbers;
  for (const Json& change : changes) {
    const std::string module = change.at("name"), name = module.empty() ? "(model)" : module;
    const auto [entry, is_new] = numbers.try_emplace(module, numbers.size() + 1);
    if (is_new) summary.cumulative.push_back({module, entry->second, name});

    MemoryLine line{module, entry->second, fmt::format("{} ({})", name, text_at(change, "work")),
                    change.at("change_bytes")};
    summary.cumulative[line.number - 1].bytes += line.bytes;
    summary.total_bytes += std::max<int64_t>(line.bytes, 0);
    summary.sequential.push_back(line);
    line.bytes = change.at("bytes");
    summary.current.push_back(std::move(line));
  }
  for (std::vector<MemoryLine>* lines : {&summary.cumulative, &summary.current})
    std::ranges::stable_sort(*lines, std::greater(), &MemoryLine::bytes);
  return summary;
}

}  // namespace

Measurer::Measurer(const Arguments& arguments) : arguments_(arguments), request_{.command = Command::kBench} {
  request_.network.random_weights = true;
  request_.execution.tuning = Tuning::kOn;
  if (!arguments.cuda) request_.execution.device.kind = DeviceKind::kCpu;
  Worker describer(this_program(kServeFlag), scratch_.path(), pass_on_notes);
  read_into(describer.ask({{"do", "describe"}, {"request", request_json(request_)}}, std::nullopt).front(), machine_);
  clocks_ = describer.ask({{"do", "clocks"}}, std::nullopt);
  describer.finish();
  if (arguments.fp16 && (!on_gpu() || (arguments.measures_pytorch() && machine_.device.emulated)))
    fail(
        "--fp16 casts the whole model to half, which needs a GPU. For 16-bit weights on a CPU, use floorline bench "
        "--dtype fp16.");
  if (arguments.measures_pytorch()) python_.emplace(arguments.python, scratch_.path(), nullptr);
}

Json Measurer::load_message_for(const Config& config, const Cell& cell, bool is_training) const {
  const Network network = network_of(config, arguments_.only_pretrain_model, is_training);
  const std::filesystem::path inputs = scratch_.path() / "inputs.safetensors";
  write_safetensors(inputs, batch_of(network, cell, is_training));
  Request request = request_;
  request.models = {scratch_.path() / "config.json"};
  write_file(request.models.front(), config.json_text());
  request.network.head = network.head;
  Execution& execution = request.execution;
  execution.device.kind = machine_.device.kind;
  execution.precisions = {arguments_.fp16 ? Precision::kFp16 : Precision::kFp32};
  execution.pass.plan.backward = execution.dropout = is_training;
  execution.model.fuse = arguments_.torchscript;
  execution.launch = arguments_.torchscript ? Launch::kGraph : Launch::kStream;
  if (!python_) return load_message(request, inputs, std::nullopt);

  const char* const mode = arguments_.torchscript ? "torchscript" : is_training ? "eager" : "no-grad";
  Json load = baseline_message(mode, request, machine_, inputs, output_names(network, is_training));
  load.update(
      {{"head", name_in(kHeadNames, network.head)}, {"config", Json::parse(config.json_text())}, {"weights", nullptr}});
  return load;
}

void Measurer::fill(Cell& cell, const Config& config, Pass& pass) {
  const Json load = load_message_for(config, cell, pass.is_training);
  if (!worker_)
    worker_ =
        python_ ? std::make_unique<Worker>(python_->command(text_at(load, "mode"), load.at("threads")), scratch_.path())
                : std::make_unique<Worker>(this_program(kServeFlag), scratch_.path(), pass_on_notes);
  const auto ask = [&](const Json& request) { return worker_->ask(request, std::nullopt); };
  versions_ = field(ask(load), "versions");

  const bool is_emulated = !python_ && machine_.device.emulated;
  if (arguments_.speed) {
    const int runs = is_emulated ? 0 : arguments_.repeat * kCallsInAGroup;
    ask({{"do", "time"}, {"warmup", is_emulated ? 1 : kWarmupCalls}, {"runs", runs}})
        .at("samples")
        .get_to(cell.samples_us);
    if (is_emulated) {
      cell.error = "an emulated GPU has no times.";
    } else {
      cell.seconds = seconds_in_fastest_group(cell.samples_us);
    }
  }
  if (!arguments_.memory) return;
  const Json memory = ask({{"do", "memory"}});
  cell.peak_bytes = memory.at("peak_bytes").get<int64_t>();
  if (arguments_.trace_memory_line_by_line) pass.summary = summarize_memory(cell.model, memory.at("changes"));
}

void Measurer::measure(const std::string& model, const Config& config, int batch_size, int sequence_length,
                       Pass& pass) {
  Cell& cell = pass.cells.emplace_back(Cell{model, batch_size, sequence_length});
  pass.summary.reset();
  if (!arguments_.speed && !arguments_.memory) return;
  try {
    fill(cell, config, pass);
  } catch (const std::exception& error) {
    throw_if_interrupted();
    cell.error = reason_for(error, config, model);
    worker_.reset();
  }
  if (arguments_.multi_process) worker_.reset();
}

}  // namespace floorline::hf
