// bench and compare. This process only deals out the points: it never opens the device, and workers do the measuring.

#include <algorithm>

#include "base/temporary_folder.h"
#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/delivery.h"
#include "bench/cli/measuring.h"
#include "bench/cli/points.h"
#include "bench/cli/progress.h"
#include "bench/cli/serve.h"
#include "bench/cli/sweep_saver.h"
#include "bench/cli/swept_work.h"
#include "bench/compare/comparison.h"
#include "bench/compare/python_model.h"
#include "bench/report/format.h"
#include "bench/report/json_parts.h"
#include "bench/results/result_file.h"
#include "bench/sweep/interruption.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

// "out of memory", "out of GPU memory" and the like, or a batch past the limit.
bool blames_size(std::string_view reason) {
  return reason.find(" memory", reason.find("out of ")) != reason.npos || reason.starts_with("batch size: ");
}

class Sweep {
 public:
  Sweep(const Options& options, std::string kind) : options_(options), kind_(std::move(kind)), points_(options) {}

  void run() {
    defer_interruptions();
    const TemporaryFolder scratch;
    Worker describer(floorline_command(), scratch.path());
    environments_ = describer.ask({{"do", "describe"}}, options_.timeout_seconds);
    if (options_.kernels.find('=') != std::string::npos) check_named_variants(describer);
    describer.finish();
    if (kind_ == "compare" && options_.needs_python())
      python_.emplace(options_.python, scratch.path(), options_.verbose ? OnOutput(print_aside) : nullptr);

    const Json versions = python_ ? python_->versions(options_.against) : Json();
    Json identities = Json::array(), fingerprints;
    for (const Point& point : points_.all()) {
      identities.push_back(point.identity());
      const SweptWork& work = work_.try_emplace(point.model, point.model->source, options_, versions).first->second;
      fingerprints[text_at(identities.back(), "model")] = work.fingerprint();
    }
    SweepRecord record(kind_, environments_.front(), Json::parse(to_text(options_.sweep_options)), identities,
                       options_.shard);
    SweepSaver saver(options_, record, fingerprints);
    const std::vector<size_t> left = record.points_left();
    Progress progress(record.size(), record.size() + left.size());
    for (const size_t index : left) {
      record.add(index, measure_or_explain(points_.all()[index], progress));
      saver.save_progress();
    }

    const Json document = record.document();
    if (identities.size() == 1 && record.size() == 1 && has_failed(document["results"][0]))
      throw Error(text_at(document["results"][0], "error"));
    deliver_sweep(options_, document, [&] { saver.finish(document); });
  }

 private:
  WorkerCommand floorline_command() const {
    WorkerCommand command{.program = "/proc/self/exe", .arguments = options_.command_line, .on_output = print_aside};
    command.arguments.insert(command.arguments.begin() + 2, "--serve");
    return command;
  }

  const Json& environment_of(const Point& point) const {
    return environments_.at(std::string(name_in(kPrecisionNames, point.precision)));
  }

  // Every shard goes through all the points, so that all come to the same end.
  void check_named_variants(Worker& describer) const {
    std::string why_unused;
    for (const Point& point : points_.all()) {
      try {
        const TemporaryFolder scratch;
        Json request = job_for(point, scratch.path()).load;
        request["do"] = "outline";
        why_unused = describer.ask(request, options_.timeout_seconds).at("why_unused");
        if (why_unused.empty()) return;
      } catch (const Error&) {
        continue;  // The point says so itself, when its turn comes.
      }
    }
    if (!why_unused.empty()) throw Error(why_unused);
  }

  Json measure_or_explain(const Point& point, Progress& progress) {
    Json result = point.identity();
    result.update({{"label", text_or_null(options_.label)},
                   {"head", name_in(kHeadNames, point.model->network.head)},
                   {"backward", options_.backward},
                   {"dropout", options_.dropout},
                   {"latency_us", samples_json({})},
                   {"peak_bytes", nullptr},
                   {"environment", environment_of(point)},
                   {"error", nullptr},
                   {"too_large", false}});
    if (options_.generates()) result["new_tokens"] = options_.new_tokens();
    progress.begin(describe_point(result));
    try {
      result.update(measure(point, progress));
      environments_[text_at(result, "dtype")]["ceilings"] = field(result, "environment", "ceilings");  // They may rise.
      // Generation has dropped any padding that all rows share.
      result.update({{"seq", point.length}, {"padded_tokens", int64_t{point.sequences} * point.length}});
    } catch (const std::exception& error) {
      throw_if_interrupted();  // Slurm signals the workers too, and that is not the point's failure.
      const std::string reason = dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory." : error.what();
      result["error"] = reason;
      result["too_large"] = blames_size(reason);
    }
    result["model_commit"] = text_or_null(point.model->source.commit());  // A worker is given only a folder.
    throw_if_interrupted();
    work_.at(point.model).check_unchanged();
    result["fingerprint"] = work_.at(point.model).fingerprint();
    const std::optional<double> us = median_us(result);
    progress.end(us ? format_duration(*us) : has_failed(result) ? text_at(result, "error") : "done");
    return result;
  }

  Job job_for(const Point& point, const std::filesystem::path& scratch) const {
    Workload workload = point.workload(options_);
    const std::filesystem::path inputs = scratch / "inputs.safetensors";
    write_safetensors(inputs, workload.batch);
    const Json& environment = environment_of(point);
    const std::string source = point.model->source.local_name();
    return {.floorline = floorline_command(),
            .load = {{"do", "load"},
                     {"model", point.model->source.name()},
                     {"source", std::vector<uint8_t>(source.begin(), source.end())},  // It need not be UTF-8.
                     {"dtype", name_in(kPrecisionNames, point.precision)},
                     {"on_gpu", field(environment, "device", "kind") == "cuda"},
                     {"ceilings", environment.at("ceilings")},
                     {"inputs", inputs},
                     {"read_us", workload.read_us},
                     {"tokenize_us", workload.tokenize_us}},
            .batch = std::move(workload.batch),
            .precision = point.precision,
            .scratch = scratch,
            .timeout_seconds = options_.timeout_seconds};
  }

  Json measure(const Point& point, const Progress& progress) {
    const TemporaryFolder scratch;
    Job job = job_for(point, scratch.path());
    job.on_progress = std::bind_front(&Progress::show, &progress);
    return kind_ == "compare" ? compare_point(job, comparison_options(point)) : bench_point(job);
  }

  const Json& model_for_python(const SweptModel& model) {
    if (described_model_ != &model)
      description_ = describe_for_python(model.source, network_options(options_), python_weights_.path());
    described_model_ = &model;
    return description_;
  }

  ComparisonOptions comparison_options(const Point& point) {
    const Json& environment = environment_of(point);
    ComparisonOptions comparison{
        .against = options_.against,
        .ladder = options_.ladder,
        .on_gpu = field(environment, "device", "kind") == "cuda",
        .is_emulated = environment.at("emulated"),
        .backward = options_.backward,
        .dropout = options_.dropout,
        .rounds = {.rounds = options_.rounds, .runs = options_.runs, .warmup = options_.warmup},
        .trace_folder = options_.trace_folder};
    if (!python_) return comparison;
    comparison.python = &*python_;
    comparison.python_load = {
        {"device", comparison.on_gpu && !comparison.is_emulated ? fmt::format("cuda:{}", options_.device.gpu) : "cpu"},
        {"threads", options_.threads > 0 ? Json(options_.threads) : field(environment, "cpu", "threads")},
        {"backward", options_.backward},
        {"dropout", options_.dropout},
        {"new_tokens", options_.generates() ? options_.new_tokens() : 0}};
    comparison.python_load.update(model_for_python(*point.model));
    return comparison;
  }

  const Options& options_;
  std::string kind_;
  Points points_;
  std::map<const SweptModel*, SweptWork> work_;
  Json environments_;  // By precision.
  std::optional<Python> python_;
  TemporaryFolder python_weights_;
  const SweptModel* described_model_ = nullptr;  // Whose weights are in that folder.
  Json description_;
};

void sweep_command(const Options& options, const std::string& kind) {
  if (options.serves) return serve(options);
  if (options.trace_folder) prepare_trace_folder(*options.trace_folder);
  Sweep(options, kind).run();
}

}  // namespace

void bench_command(const Options& options) { sweep_command(options, "bench"); }
void compare_command(const Options& options) { sweep_command(options, "compare"); }

}  // namespace floorline
