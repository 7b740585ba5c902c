#include "bench/compare/sides.h"

#include "base/error.h"
#include "bench/compare/agreement.h"
#include "bench/request/modes.h"
#include "weights/safetensors.h"

namespace floorline {

void Side::attempt(const std::function<void()>& action) {
  try {
    if (!error) action();
  } catch (const std::exception& failure) {
    const Error cause = as_error(failure);
    static_cast<SideResult&>(*this) = {.name = name, .error = cause.what(), .warmup_runs = warmup_runs};
    error_kind = cause.kind();
    worker.reset();
    samples_by_round.clear();
  }
}

Sides::Sides(const Job& job) : job_(job), our_outputs_(job.scratch.path() / "ours.safetensors") {
  Side& ours = sides_.emplace_back();
  ours.name = "floorline";
  load_floorline(ours, job.request.execution, job.inputs());
  output_names_ = ask(ours, {{"do", "outputs"}, {"file", our_outputs_}}).at("outputs");
}

std::vector<Side*> Sides::all() {
  std::vector<Side*> all(sides_.size());
  std::ranges::transform(sides_, all.begin(), [](Side& side) { return &side; });
  return all;
}

void Sides::load_floorline(Side& side, const Execution& execution, const std::filesystem::path& inputs) const {
  Request request = job_.request;
  request.execution = execution;
  side.worker = std::make_unique<Worker>(this_program(kServeFlag), job_.scratch.path(), request.listener.worker_output);
  read_into(ask(side, load_message(request, inputs, job_.environment.ceilings)), side.ready);
}

void Sides::load_baseline(Side& side) const {
  const Mode& mode = *find_mode(side.name);
  if (mode.needs_gpu && (!job_.on_gpu() || job_.is_emulated())) fail("it needs a GPU.");
  if (mode.needs_cpu && job_.on_gpu() && !job_.is_emulated()) fail("it needs --device cpu.");
  if (mode.needs_generation && !job_.request.generates()) fail("it needs --max-new-tokens.");
  if (job_.request.trains() && !mode.trains) fail("it has no backward pass.");
  Json load = baseline_message(mode.name, job_.request, job_.environment, job_.inputs(), output_names_);
  load.update(job_.python_model);
  side.worker = job_.python->fork_for(load, job_.timeout_seconds(), job_.scratch.path());
  read_into(ask(side, load), side.ready);
}

Side& Sides::add_baseline(const std::string& mode) {
  const bool is_ours = mode == "floorline";
  Side& side = sides_.emplace_back();
  side.name = mode;
  side.attempt([&] {
    is_ours ? load_floorline(side, job_.request.execution, job_.inputs()) : load_baseline(side);
    if (is_ours || !job_.request.execution.dropout) check_outputs(side, !is_ours);  // A baseline's draws are its own.
  });
  return side;
}

Side& Sides::add_rung(const std::string& name, const Execution& execution, const std::optional<Batch>& batch) {
  const std::filesystem::path inputs = batch ? job_.scratch.path() / "rung-inputs.safetensors" : job_.inputs();
  if (batch) write_safetensors(inputs, *batch);
  Side rung;
  rung.name = name;
  rung.attempt([&] { load_floorline(rung, execution, inputs); });
  for (Side& side : sides_)
    if (!rung.error && side.ready.plan == rung.ready.plan) return side;
  if (!batch) rung.attempt([&] { check_outputs(rung, false); });
  return sides_.emplace_back(std::move(rung));
}

void Sides::check_outputs(Side& side, bool is_fed_our_tokens) const {
  const std::filesystem::path theirs = job_.scratch.path() / "theirs.safetensors";
  std::filesystem::remove(theirs);
  ask(side, {{"do", "outputs"}, {"file", theirs}, {"expected", our_outputs_}});
  const auto [difference, other_tokens] = compare_outputs(our_outputs_, theirs, job_.batch);
  side.other_tokens = other_tokens;
  if (other_tokens > 0 && !is_fed_our_tokens) return;  // Its last logits are for another text.
  side.max_abs_error = if_finite(difference.max_abs);
  side.relative_error = if_finite(difference.relative);
  side.agrees = difference.is_within(error_bound(job_.request.precision(), job_.request.trains()));
}

const Json& Sides::profile(Side& side) const {
  constexpr double kProfileUs = 0.5e6, kLeastProfiledRuns = 3, kMostProfiledRuns = 30;
  if (side.profile.is_null()) {
    const double affordable = side.samples_by_round.empty() ? 0 : kProfileUs / side.times().value;
    const int runs = static_cast<int>(std::clamp(affordable, kLeastProfiledRuns, kMostProfiledRuns));
    // floorline's own runs may have raised the ceilings, and every rung's floors must be at the same ones.
    const Json ceilings = field(sides_.front().profile, "environment", "ceilings");
    side.profile = ask(side, {{"do", "profile"}, {"runs", runs}, {"ceilings", ceilings}});
  }
  return side.profile;
}

// Unfused, floorline has every module's output. If those are right, the fault may lie in a fused step.
std::optional<DifferingLayer> Sides::first_differing_layer() {
  for (Side& side : sides_) side.worker.reset();
  const std::filesystem::path ours = job_.scratch.path() / "our-layers.safetensors";
  const std::filesystem::path theirs = job_.scratch.path() / "their-layers.safetensors";
  Side side;
  side.name = "eager";
  load_baseline(side);
  const std::vector<std::string> order = ask(side, {{"do", "layers"}, {"file", theirs}}).at("order");

  Execution execution = job_.request.execution;
  for (const bool fuses : {false, job_.request.execution.model.fuse}) {
    side.worker.reset();
    execution.model.fuse = fuses;
    load_floorline(side, execution, job_.inputs());
    ask(side, {{"do", "layers"}, {"file", ours}});
    if (auto layer = find_differing_layer(ours, theirs, order, job_.batch, error_bound(job_.request.precision())))
      return layer;
  }
  return std::nullopt;
}

}  // namespace floorline
