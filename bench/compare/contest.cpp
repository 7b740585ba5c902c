#include "bench/compare/contest.h"

#include "bench/compare/agreement.h"
#include "bench/compare/modes.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

constexpr double kProfileUs = 0.5e6;
constexpr double kLeastProfiledRuns = 3;
constexpr double kMostProfiledRuns = 30;

Json merged(Json base, const Json& changes) {
  base.update(changes);
  return base;
}

}  // namespace

Contest::Contest(const Job& job, const ComparisonOptions& options)
    : job_(job), options_(options), our_outputs_(job.scratch / "ours.safetensors") {
  Side& ours = sides_.emplace_back(start_floorline("floorline", Json::object()));
  if (!ours.is_in()) throw Error(ours.failure);
  ours.findings = ask(ours, {{"do", "outputs"}, {"file", our_outputs_}});
}

Side Contest::start_floorline(const std::string& name, const Json& changes) const {
  Side side{.name = name};
  side.attempt([&] {
    side.worker = std::make_unique<Worker>(job_.floorline, job_.scratch);
    side.loaded = ask(side, merged(job_.load, changes));
  });
  return side;
}

Side Contest::start_baseline(const std::string& mode) const {
  Side side{.name = mode};
  side.attempt([&] {
    if (find_mode(mode)->needs_gpu && (!options_.on_gpu || options_.is_emulated)) fail("it needs a GPU.");
    if (find_mode(mode)->needs_generation && options_.python_load.at("new_tokens") == 0)
      fail("it needs --max-new-tokens.");
    if (options_.backward && !find_mode(mode)->trains) fail("it has no backward pass.");
    Json load = merged(job_.load, options_.python_load);
    load.update({{"mode", mode}, {"outputs", sides_.front().findings.at("outputs")}, {"scratch", job_.scratch}});
    side.worker = options_.python->fork_for(load, timeout_seconds(), job_.scratch);
    side.loaded = ask(side, load);
  });
  return side;
}

Side& Contest::add_baseline(const std::string& mode) {
  const bool is_ours = mode == "floorline";
  Side& side = sides_.emplace_back(is_ours ? start_floorline(mode, Json::object()) : start_baseline(mode));
  if (is_ours || !options_.dropout) check_outputs(side, !is_ours);
  return side;
}

Side& Contest::add_rung(const std::string& name, Json changes, const std::optional<Batch>& batch) {
  if (batch) {
    changes["inputs"] = job_.scratch / "rung-inputs.safetensors";
    write_safetensors(text_at(changes, "inputs"), *batch);
  }
  Side rung = start_floorline(name, changes);
  for (Side& side : sides_)
    if (rung.is_in() && field(side.loaded, "plan") == rung.loaded.at("plan")) return side;
  if (!batch) check_outputs(rung, false);
  return sides_.emplace_back(std::move(rung));
}

void Contest::check_outputs(Side& side, bool is_fed_our_tokens) const {
  side.attempt([&] {
    const std::filesystem::path theirs = job_.scratch / "theirs.safetensors";
    std::filesystem::remove(theirs);
    ask(side, {{"do", "outputs"}, {"file", theirs}, {"expected", our_outputs_}});
    const auto [difference, other_tokens] = compare_outputs(our_outputs_, theirs, job_.batch);
    side.findings["other_tokens"] = or_null(other_tokens);
    if (other_tokens > 0 && !is_fed_our_tokens) return;  // Its last logits are for another text.
    side.findings.update({{"max_abs_error", difference.max_abs},
                          {"relative_error", difference.relative},
                          {"agrees", difference.is_within(error_bound(job_.precision, options_.backward))}});
  });
}

const Json& Contest::profile(Side& side) const {
  if (side.profiled.is_null()) {
    const double affordable = side.samples_by_round.empty() ? 0 : kProfileUs / side.times().value;
    const int runs = static_cast<int>(std::clamp(affordable, kLeastProfiledRuns, kMostProfiledRuns));
    // floorline's own runs may have raised the ceilings, and every rung's floors must be at the same ones.
    const Json ceilings = field(sides_.front().profiled, "result", "environment", "ceilings");
    side.profiled = ask(side, {{"do", "profile"}, {"runs", runs}, {"ceilings", ceilings}});
  }
  return side.profiled;
}

std::vector<Side*> Contest::sides() {
  std::vector<Side*> all;
  all.reserve(sides_.size());
  for (Side& side : sides_) all.push_back(&side);
  return all;
}

// Unfused, floorline has every module's output. If those are right, the fault may lie in a fused step.
Json Contest::first_differing_layer() {
  for (Side& side : sides_) side.worker.reset();
  const std::filesystem::path ours = job_.scratch / "our-layers.safetensors";
  const std::filesystem::path theirs = job_.scratch / "their-layers.safetensors";
  Side eager = start_baseline("eager");
  if (!eager.is_in()) throw Error(eager.failure);
  const std::vector<std::string> order = ask(eager, {{"do", "layers"}, {"file", theirs}}).at("order");
  eager.worker.reset();

  for (const Json& changes : {Json{{"fuse", false}}, Json::object()}) {
    Side side = start_floorline("floorline", changes);
    if (!side.is_in()) throw Error(side.failure);
    ask(side, {{"do", "layers"}, {"file", ours}});
    if (const auto layer = find_differing_layer(ours, theirs, order, job_.batch, error_bound(job_.precision)))
      return {{"name", layer->name},
              {"max_abs_error", layer->difference.max_abs},
              {"relative_error", layer->difference.relative}};
  }
  return {};
}

}  // namespace floorline
