#include "bench/hf_benchmark/measurer.h"

#include <algorithm>
#include <numeric>

#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/hf_benchmark/memory_summary.h"
#include "bench/input/random_batch.h"
#include "bench/measure/result.h"
#include "bench/sweep/interruption.h"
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
  Batch batch = random_batch(network, cell.batch_size, cell.sequence_length);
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
  for (size_t at = 0; (at = text.find(kHowToSkipTuning)) != text.npos;) text.erase(at, kHowToSkipTuning.size());
  print_aside(text);
}

// This command has no --head, and a config's file may be a temporary one.
std::string reason_for(const std::exception& error, const Config& config, const std::string& model) {
  if (dynamic_cast<const std::bad_alloc*>(&error)) return "out of memory.";
  std::string reason = error.what();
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

}  // namespace

Measurer::Measurer(const Arguments& arguments) : arguments_(arguments) {
  Worker describer(floorline_command(), scratch_.path());
  machine_ = describer.ask({{"do", "describe"}}, std::nullopt).front();
  clocks_ = describer.ask({{"do", "clocks"}}, std::nullopt);
  describer.finish();
  if (arguments.fp16 && (!on_gpu() || (arguments.measures_pytorch() && machine_.at("emulated") == true)))
    fail(
        "--fp16 casts the whole model to half, which needs a GPU. For 16-bit weights on a CPU, use floorline bench "
        "--dtype fp16.");
  if (arguments.measures_pytorch()) python_.emplace(arguments.python, scratch_.path(), nullptr);
}

WorkerCommand Measurer::floorline_command() const {
  return {.program = "/proc/self/exe",
          .arguments = {"floorline", "bench", "--serve", "hf-benchmark", "--random-weights", "--device",
                        arguments_.cuda ? "auto" : "cpu"},
          .on_output = pass_on_notes};
}

// Either kind of worker reads what it needs of this.
Json Measurer::load_request(const Config& config, const Cell& cell, bool is_training) const {
  const Network network = network_of(config, arguments_.only_pretrain_model, is_training);
  const std::string inputs = scratch_.path() / "inputs.safetensors", source = scratch_.path() / "config.json";
  write_safetensors(inputs, batch_of(network, cell, is_training));
  write_file(source, config.json_text());
  return {{"do", "load"},
          {"model", cell.model},
          {"head", name_in(kHeadNames, network.head)},
          {"dtype", arguments_.fp16 ? "fp16" : "fp32"},
          {"inputs", inputs},
          {"backward", is_training},
          {"dropout", is_training},

          {"source", std::vector<uint8_t>(source.begin(), source.end())},
          {"on_gpu", on_gpu()},
          {"fuse", arguments_.torchscript},
          {"graph", arguments_.torchscript},
          {"ceilings", nullptr},
          {"read_us", 0},
          {"tokenize_us", 0},

          {"mode", arguments_.torchscript ? "torchscript"
                   : is_training          ? "eager"
                                          : "no-grad"},
          {"device", on_gpu() && machine_.at("emulated") == false ? "cuda:0" : "cpu"},
          {"threads", field(machine_, "cpu", "threads")},
          {"config", Json::parse(config.json_text())},
          {"weights", nullptr},
          {"outputs", output_names(network, is_training)},
          {"new_tokens", 0},
          {"scratch", scratch_.path()}};
}

void Measurer::fill(Cell& cell, const Config& config, Pass& pass) {
  const Json load = load_request(config, cell, pass.is_training);
  if (!worker_)
    worker_ = std::make_unique<Worker>(
        python_ ? python_->command(text_at(load, "mode"), load.at("threads")) : floorline_command(), scratch_.path());
  const auto ask = [&](const Json& request) { return worker_->ask(request, std::nullopt); };
  versions_ = field(ask(load), "versions");

  const bool is_emulated = !python_ && machine_.at("emulated") == true;
  if (arguments_.speed) {
    const int runs = is_emulated ? 0 : arguments_.repeat * kCallsInAGroup;
    ask({{"do", "time"}, {"warmup", is_emulated ? 1 : kWarmupCalls}, {"runs", runs}})
        .at("samples")
        .get_to(cell.samples_us);
    if (is_emulated) {
      cell.failure = "an emulated GPU has no times.";
    } else {
      cell.seconds = seconds_in_fastest_group(cell.samples_us);
    }
  }
  if (!arguments_.memory) return;
  const Json memory = ask({{"do", "memory"}});
  cell.bytes = memory.at("peak_bytes").get<int64_t>();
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
    cell.failure = reason_for(error, config, model);
    worker_.reset();
  }
  if (arguments_.multi_process) worker_.reset();
}

}  // namespace floorline::hf
