#include <fmt/core.h>

#include <cmath>
#include <cstdint>

#include "base/error.h"
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/generate.h"
#include "bench/cli/measuring.h"
#include "bench/cli/saving.h"
#include "bench/measure/accuracy.h"
#include "bench/report/format.h"
#include "bench/report/text.h"
#include "engine/answer/answer_json.h"
#include "engine/runtime/executor.h"

namespace floorline {
namespace {

std::string loss_text(float loss) {
  return std::isnan(loss) ? "loss     NaN, as it is when no label counts\n" : fmt::format("loss     {:.4f}\n", loss);
}

// A lone batch is repeated briefly, for a latency worth quoting. Each of many runs once.
Schedule schedule_for(const Options& options, bool lone_batch) {
  if (lone_batch) return {.warmup = options.warmup, .runs = options.runs, .budget_seconds = 0.25, .least_runs = 1};
  return {.warmup = options.warmup.value_or(0), .runs = options.runs.value_or(1)};
}

void judge(const Workload& workload, const std::vector<Reply>& replies, Accuracy& accuracy) {
  for (size_t i = 0; i < workload.classes.size(); ++i)
    if (workload.classes[i] != Loss::kIgnoredLabel) accuracy.count(replies[i].answer, workload.classes[i]);
  for (const auto& [answer, text] : replies)
    if (text && text->input.label) accuracy.count(answer, *text->input.label);
}

void run_forward(const Options& options, const LoadedModel& loaded) {
  if (options.has_flag("--seed") && !options.dropout)
    fail("--seed has no effect: it is for sampling and --dropout. Random input and weights are always the same.");
  const Network& network = loaded.model->network();
  Workloads workloads(options, loaded.source, network,
                      {.texts = options.save_file.empty() ? kTextsPerBatch : SIZE_MAX});
  ExecutorOptions answering = options.executor_options(options.launch.value_or(Launch::kGraph));
  answering.plan.probabilities = true;
  Executor executor(loaded.model, answering);

  BatchEffects effects(*loaded.model, options);
  SavedOutputs saved(options);
  AnswerReader reader;
  Accuracy accuracy(network);
  std::string summary;
  int64_t inputs = 0, batches = 0;
  double model_us = 0, data_us = 0;
  CpuWait wait;
  while (const std::optional<Workload> workload = workloads.next()) {
    const bool lone_batch = ++batches == 1 && workloads.exhausted();
    const Setup setup = load_workload(loaded.setup, executor, *workload);
    effects.check(executor, workloads.exhausted());
    const Measurement measurement = measure_workload(setup, executor, *workload, schedule_for(options, lone_batch),
                                                     options.probe.value_or(Probe::kNone), saved)
                                        .measurement;
    if (workloads.exhausted()) saved.write();
    const auto latency_us = measurement.times ? std::optional(measurement.times->latency.median) : std::nullopt;
    const std::optional<Tensor> loss = executor.output("loss");

    const std::vector<Reply> replies = reader.read(executor, workload->batch, workload->texts);
    for (const Reply& reply : replies)
      print(options.json ? answer_json(reply, latency_us, loss ? std::optional(loss->real(0)) : std::nullopt)
                         : answer_text(reply));
    judge(*workload, replies, accuracy);

    inputs += std::ssize(replies);
    model_us += latency_us.value_or(0);
    wait.add(measurement.conditions.cpu_wait);
    data_us += workload->tokenize_us + workload->read_us;
    summary = loss ? loss_text(loss->real(0)) : "";
    if (lone_batch || !latency_us) summary += latency_text(measurement);
    if (latency_us && (!lone_batch || workload->read_us > 0))
      summary += fmt::format("time     {} in the model and {} {}, for {} in {}\n", format_duration(model_us),
                             format_duration(data_us), network.images ? "reading the data" : "tokenizing",
                             format_count(inputs, "input"), format_count(batches, "batch"));
  }
  options.json ? print_aside(accuracy.to_text() + summary) : print(accuracy.to_text() + summary);
  note_if_busy(wait);
}

}  // namespace

void run_command(const Options& options) {
  const LoadedModel loaded = load_model(options.models.front(), announce_device(options), options, Purpose::kAnswer);
  check_effects_on(*loaded.model, options);
  // A language model's natural answer to a text is more text, unless its logits are wanted.
  const bool continues = loaded.model->network().generates() && options.has_texts_or_file() &&
                         options.save_file.empty() && !options.backward && !options.dropout;
  if (continues || options.generates()) return run_generation(options, loaded);
  run_forward(options, loaded);
}

}  // namespace floorline
