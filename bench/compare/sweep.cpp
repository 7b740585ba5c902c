#include "bench/compare/sweep.h"

#include "base/error.h"
#include "base/interruption.h"
#include "bench/compare/sides.h"
#include "bench/measure/environment.h"
#include "bench/measure/trace.h"
#include "bench/request/options.h"
#include "bench/result/json.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

// The grid is not among them, so that a sweep can be resumed with more points. Nor is what may differ from shard to
// shard: which GPU it is, and where Python lies.
std::map<std::string, Words> shared_options(Request request) {
  std::map<std::string, Words> shared = request.given;
  for (const Option& option : options_of(request))
    if ((option.group == kSweepGroup || option.group == kOutputGroup) && option.flag != "--label")
      shared.erase(option.flag);
  for (const char* flag : {"--batch", "--seq", "--dtype", "--remeasure", "--python", "--text"}) shared.erase(flag);
  if (request.execution.device.kind == DeviceKind::kCuda) shared["--device"] = {"cuda"};
  return shared;
}

}  // namespace

Sweep::Sweep(const Request& request, Place place) : request_(request), place_(place) {
  if (request.tracing.folder) prepare_trace_folder(*request.tracing.folder);
  plan_points();
  if (place == Place::kWorkers) defer_interruptions();
  scratch_.emplace();
  with_server([&](const auto& ask) {
    read_into(ask({{"do", "describe"}, {"request", request_json(request)}}), environments_);
    if (request.execution.kernels.find('=') != std::string::npos) check_named_variants(ask);
  });
  if (const Baselines& baselines = request.baselines; request.is(Command::kCompare) && baselines.need_python()) {
    python_.emplace(baselines.python, scratch_->path(), baselines.verbose ? request.listener.worker_output : nullptr);
    python_versions_ = python_->versions(baselines.against);
  }
  SweepPlan plan{.shard = request.sweep.shard, .options = shared_options(request)};
  std::ranges::transform(points_, std::back_inserter(plan.points), &Planned::point);
  record_.emplace(std::string(name_in(kCommandNames, request.command)), environments_.front(), std::move(plan));
}

void Sweep::plan_points() {
  constexpr size_t kMostPoints = 10'000;
  const std::vector<Precision>& precisions = request_.execution.precisions;
  std::vector<const Network*> networks;
  int64_t most_rows = 0;
  for (const std::string& name : request_.models) {
    SweptModel& model = models_.emplace_back(name, request_);
    networks.push_back(&model.network());
    if (points_.size() + precisions.size() * model.shapes().size() > kMostPoints)
      fail("a sweep: expected at most {} points, found more. Split it into several.", kMostPoints);
    const auto checksum = model.given() ? std::optional(checksum_of(model.given()->batch)) : std::nullopt;
    for (size_t precision = 0; precision < precisions.size(); ++precision) {
      for (const auto& [sequences, length] : model.shapes()) {
        const Point point{model.source().name(),
                          std::string(name_in(kPrecisionNames, precisions[precision])),
                          sequences,
                          length,
                          checksum,
                          unless_empty(model.source().commit())};
        points_.push_back({point, &model, precision});
        most_rows = std::max(most_rows, point.batch);
      }
    }
  }
  check_effects_on(networks, request_);
  check_batch_is_filled(most_rows, request_.input);
}

void Sweep::with_server(const std::function<void(const Ask&)>& use) const {
  if (place_ == Place::kThisProcess) {
    Server server(request_.listener);
    return use([&](const Json& message) { return server.answer(message); });
  }
  Worker worker(this_program(kServeFlag), scratch_->path(), request_.listener.worker_output);
  use([&](const Json& message) { return worker.ask(message, request_.timeout_seconds); });
  worker.finish();
}

// Every shard goes through all the points, so that all come to the same end.
void Sweep::check_named_variants(const Ask& ask) {
  std::string why_unused;
  for (const Planned& planned : points_) {
    try {
      Job job;
      prepare(job, planned);
      why_unused = ask(load_message(job.request, job.inputs(), {}, "outline")).at("why_unused");
      if (why_unused.empty()) return;
    } catch (const Error&) {
      continue;  // The point says so itself, when its turn comes.
    }
  }
  if (!why_unused.empty()) throw Error(why_unused);
}

std::map<std::string, Fingerprint> Sweep::fingerprints() {
  std::map<std::string, Fingerprint> by_name;
  for (size_t i = 0; i < points_.size(); ++i)
    if (const std::string& name = record_->plan().points[i].model; !by_name.contains(name))
      by_name[name] = points_[i].model->fingerprint(python_versions_);
  return by_name;
}

Measurement Sweep::unmeasured(size_t point) const {
  Measurement named{record_->plan().points[point]};
  named.label = unless_empty(request_.output.label);
  named.head = name_in(kHeadNames, points_[point].model->network().head);
  named.backward = request_.trains();
  named.dropout = request_.execution.dropout;
  named.new_tokens = request_.new_tokens();
  named.environment = environments_[points_[point].precision];
  return named;
}

void Sweep::prepare(Job& job, const Planned& planned) const {
  job.environment = environments_[planned.precision];
  job.request = request_;
  job.request.models = {planned.model->source().local_name()};
  job.request.execution.precisions = {request_.execution.precisions[planned.precision]};
  job.request.execution.device.kind = job.environment.device.kind;
  job.batch = planned.model->batch_of(planned.point);
  write_safetensors(job.inputs(), job.batch);
}

Measurement Sweep::run_job(const Planned& planned, const OnProgress& on_progress) {
  Job job{.on_progress = on_progress};
  prepare(job, planned);
  if (python_) {
    if (python_model_.first != planned.model)
      python_model_ = {planned.model, describe_for_python(planned.model->source(), request_.network, scratch_->path())};
    job.python = &*python_;
    job.python_model = python_model_.second;
  }
  if (request_.is(Command::kCompare)) return compare_point(job);

  Measurement measurement;
  with_server([&](const auto& ask) {
    ask(load_message(job.request, job.inputs(), job.environment.ceilings));
    on_progress(0.2, "timing");
    read_into(ask({{"do", "bench"}}), measurement);
  });
  return measurement;
}

Measurement Sweep::measure(size_t point, const OnProgress& on_progress) {
  const Planned& planned = points_[point];
  Measurement measurement = unmeasured(point);
  planned.model->fingerprint(python_versions_);  // It is taken before the work, and checked after it.
  try {
    measurement = run_job(planned, on_progress);
    // A worker is given only a folder and a batch, and generation has dropped any padding that all rows share.
    static_cast<Point&>(measurement) = record_->plan().points[point];
    measurement.padded_tokens = measurement.batch * measurement.seq;
    if (const std::optional<Workload>& given = planned.model->given()) {
      measurement.setup_us.read = given->read_us;
      measurement.setup_us.tokenize = given->tokenize_us;
    }
    environments_[planned.precision].ceilings = measurement.environment.ceilings;  // They may have risen.
  } catch (const std::exception& failure) {
    const Error error = as_error(failure);
    measurement.error = error.what();
    measurement.too_large = error.kind() == ErrorKind::kTooLarge;
  }
  throw_if_interrupted();  // Slurm signals the workers too, and that is not the point's failure.
  measurement.fingerprint = planned.model->fingerprint(python_versions_);
  record_->add(point, measurement);
  return measurement;
}

Result Sweep::result() const {
  Result result = record_->result();
  if (points_.size() > 1 || result.results.empty() || !result.results.front().error) return result;
  throw Error(*result.results.front().error,
              result.results.front().too_large ? ErrorKind::kTooLarge : ErrorKind::kFailure);
}

}  // namespace floorline
