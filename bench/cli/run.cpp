#include <cmath>

#include "base/error.h"
#include "base/format.h"
#include "bench/cli/commands.h"
#include "bench/input/labels.h"
#include "bench/measure/effects.h"
#include "bench/measure/outputs.h"
#include "bench/output/console.h"
#include "bench/report/report.h"
#include "bench/result/warnings.h"
#include "engine/answer/answer_json.h"
#include "engine/answer/answer_text.h"

namespace floorline {
namespace {

std::string loss_text(float loss) {
  return std::isnan(loss) ? "loss     NaN, as it is when no label counts\n" : fmt::format("loss     {:.4f}\n", loss);
}

// A lone batch is repeated briefly, for a latency worth quoting. Each of many runs once.
Schedule schedule_for(const Request& request, bool lone_batch) {
  if (lone_batch)
    return {.warmup = request.timing.warmup, .runs = request.timing.runs, .budget_seconds = 0.25, .least_runs = 1};
  return {.warmup = request.timing.warmup.value_or(0), .runs = request.timing.runs.value_or(1)};
}

void judge(const Workload& workload, const std::vector<Reply>& replies, Accuracy& accuracy) {
  for (size_t i = 0; i < workload.classes.size(); ++i)
    if (workload.classes[i] != Loss::kIgnoredLabel) accuracy.count(replies[i].answer, workload.classes[i]);
  for (const auto& [answer, text] : replies)
    if (text && text->input.label) accuracy.count(answer, *text->input.label);
}

void run_forward(const Request& request, const LoadedModel& loaded) {
  if (request.given.contains("--seed") && !request.execution.dropout)
    fail("--seed has no effect: it is for sampling and --dropout. Random input and weights are always the same.");
  const Network& network = loaded.model->network();
  Batching batching = batching_for(request);
  if (!batching.is_saved) batching.texts = kTextsPerBatch;
  Workloads workloads(request.input, loaded.source, network, batching);
  Executor executor(loaded.model, executor_options(request));
  BatchEffects effects(*loaded.model, request.input);
  SavedOutputs saved(request);
  AnswerReader reader;
  Accuracy accuracy(network);
  std::string summary;
  int64_t inputs = 0, batches = 0;
  double model_us = 0, data_us = 0;
  CpuWait wait;
  while (const std::optional<Workload> workload = workloads.next()) {
    const bool lone_batch = ++batches == 1 && workloads.exhausted();
    executor.load(workload->batch);
    effects.check(executor, workloads.exhausted());
    const Runs runs = measure_and_check(executor, workload->batch, schedule_for(request, lone_batch),
                                        request.timing.probe.value_or(Probe::kNone), saved, request.listener);
    if (workloads.exhausted()) saved.write();

    const Latency& latency = runs.measurement.latency_us;
    const auto latency_us = latency.is_timed() ? std::optional(latency.median) : std::nullopt;
    const std::optional<Tensor> loss = executor.output("loss");

    const std::vector<Reply> replies = reader.read(executor, workload->batch, workload->texts);
    for (const Reply& reply : replies)
      print(request.output.json ? answer_json(reply, latency_us, loss ? std::optional(loss->real(0)) : std::nullopt)
                                : answer_text(reply));
    judge(*workload, replies, accuracy);

    inputs += std::ssize(replies);
    model_us += latency_us.value_or(0);
    wait.add(runs.wait);
    data_us += workload->tokenize_us + workload->read_us;
    summary = loss ? loss_text(loss->real(0)) : "";
    if (lone_batch || !latency_us) summary += latency_text(runs.measurement);
    if (latency_us && (!lone_batch || workload->read_us > 0))
      summary += fmt::format("time     {} in the model and {} {}, for {} in {}\n", format_duration(model_us),
                             format_duration(data_us), network.images ? "reading the data" : "tokenizing",
                             format_count(inputs, "input"), format_count(batches, "batch"));
  }
  request.output.json ? print_aside(accuracy.to_text() + summary) : print(accuracy.to_text() + summary);
  if (wait.is_busy()) note(fmt::format("the time is noisy: {}", kWaitedForProcessor));
}

}  // namespace

void run_command(const Request& request) {
  const LoadedModel loaded = announce_model(request, announce_device(request));
  // A language model's natural answer to a text is more text, unless its logits are wanted.
  const bool continues = loaded.model->network().generates() && request.input.has_texts_or_file() &&
                         request.output.save_file.empty() && !request.trains() && !request.execution.dropout;
  if (continues || request.generates()) return run_generation(request, loaded);
  run_forward(request, loaded);
}

}  // namespace floorline
