#include "bench/compare/server.h"

#include "base/error.h"
#include "bench/measure/ceilings.h"
#include "bench/measure/environment.h"
#include "bench/measure/outputs.h"
#include "bench/measure/work.h"
#include "bench/request/options.h"
#include "bench/result/json.h"
#include "engine/runtime/nvtx_ranges.h"
#include "weights/safetensors.h"

namespace floorline {

void map_keys(JsonKeys& keys, Readiness& value) {
  FLOORLINE_KEYS(compile_us, versions, remark, plan, steps, skips_padding);
}

Json load_message(Request request, const std::filesystem::path& inputs, const std::optional<Ceilings>& ceilings,
                  const char* action) {
  request.input = {};
  request.tracing = {};
  return {{"do", action}, {"request", request_json(request)}, {"inputs", inputs}, {"ceilings", json_of(ceilings)}};
}

Json Server::answer(const Json& message) {
  const std::string action = message.at("do"), file = text_at(message, "file");
  const auto ceilings = read_as<std::optional<Ceilings>>(field(message, "ceilings"));
  const auto batch = [&] { return read_safetensors(text_at(message, "inputs")); };
  if (action == "describe") return describe(request_in(message));
  if (action == "outline") return outline(request_in(message), batch());
  if (action == "load") return load(request_in(message), batch(), ceilings);
  if (action == "outputs") return save_outputs(file);
  if (action == "time") return {{"samples", session_->time_turn(message.at("warmup"), message.at("runs"))}};
  if (action == "memory") return memory();
  if (action == "bench") return json_of(bench());
  if (action == "profile")
    return json_of(session_->measure({.warmup = 1, .runs = message.at("runs").get<int>()},
                                     layer_probe(session_->request(), device_->info()), ceilings));
  if (action == "clocks") {
    const Clocks now = device_->clocks().value_or(Clocks{});
    return {{"throttled", now.throttled},
            {"power_limit_watts", or_null(now.power_limit_watts)},
            {"performance_state", or_null(now.performance_state)}};
  }
  if (action == "gauge") {
    session_->gauge_machine();
  } else if (action == "trace") {
    session_->trace(text_at(message, "folder"));
  } else if (action == "layers") {
    write_safetensors(file, layer_outputs(session_->request(), session_->runner(), session_->batch()));
  } else {
    fail("a worker cannot {}.", action);
  }
  return Json::object();
}

Request Server::request_in(const Json& message) const {
  Request request = request_from(message.at("request"));
  request.listener = listener_;
  return request;
}

// The machine as it is at each precision. Every point then has the same ceilings, even if they cannot be cached.
Json Server::describe(const Request& request) {
  device_ = announce_device(request);
  Request quiet = request;
  quiet.listener = {};  // Each point's worker gives the plugins' warnings.
  const KernelChoice choice = kernel_choice(quiet, device_->info());
  check_effects_of(choice, device_->info(), request);
  variants_.emplace(choice);
  std::vector<Environment> environments;
  for (const Precision precision : request.execution.precisions) {
    const auto ceilings = CeilingKeeper(*device_, precision, listener_.note).current(request.timing.remeasure);
    environments.push_back(describe_environment(*device_, request.command_line, ceilings));
  }
  return json_of(environments);
}

// After "describe": why a named variant has no step at this point or those before it, if that is so.
Json Server::outline(const Request& request, const Batch& batch) {
  const LoadedModel loaded = load_model(request, device_);
  variants_->add(*loaded.model, planned_ops(request, *loaded.model, batch, false));
  return {{"why_unused", variants_->why_unused()}};
}

Json Server::load(const Request& request, Batch batch, const std::optional<Ceilings>& ceilings) {
  session_.reset();
  device_ = choose_device(request.execution.device, request.execution.threads).device;
  session_.emplace(request, load_model(request, device_), Workload{.batch = std::move(batch)}, ceilings,
                   request.timing.probe.value_or(Probe::kNone));
  const Runner& runner = session_->runner();
  const SetupTimes& setup = session_->setup_us();
  const Capacity& capacity = runner.layout().capacity();
  Readiness ready{
      .compile_us = setup.plan + setup.tune + setup.pack + setup.capture,
      .plan = {fmt::format("{} {} {} {}", name_in(kLaunchNames, runner.launch()),
                           runner.model().options().kernel_options.overlaps, capacity.tokens, capacity.decoder.tokens)},
      .skips_padding = runner.layout().padding() == Padding::kSkip};
  for (const Phase& phase : runner.phases()) {
    for (const Step& step : phase.plan().steps)
      ready.plan.insert(ready.plan.end(), {step.name, step.work, step.kernel.label()});
    ready.steps += phase.passes * std::ssize(phase.plan().steps);
  }
  return json_of(ready);
}

// Of a generation: its tokens, and the logits of its last pass.
Json Server::save_outputs(const std::string& file) const {
  Runner& runner = session_->runner();
  std::vector<float> tokens;
  if (auto* generator = dynamic_cast<Generator*>(&runner)) {
    for (const Ids& ids : generator->generate()) tokens.insert(tokens.end(), ids.begin(), ids.end());
  } else {
    time_run(runner);
  }
  runner.fetch();
  check_finite(runner);
  TensorMap tensors = runner.outputs();
  tensors.merge(named_gradients(runner));
  if (!tokens.empty())
    tensors.emplace("tokens", Tensor({runner.layout().capacity().sequences, session_->request().new_tokens()}, tokens));
  write_safetensors(file, tensors);
  return {{"outputs", names_of(tensors)}};
}

Json Server::memory() const {
  const Plan& plan = session_->runner().plan();
  const auto fixed_bytes = static_cast<int64_t>(session_->runner().model().weight_bytes() + plan.workspace_bytes);
  Json changes = Json::array();
  for (const Figures& step : arena_by_step(plan))
    changes.push_back({{"name", plan.graph.nodes[changes.size()].scope},
                       {"work", plan.steps[changes.size()].work},
                       {"change_bytes", step.taken_bytes - step.freed_bytes},
                       {"bytes", fixed_bytes + step.alive_bytes - step.freed_bytes}});
  return {{"peak_bytes", fixed_bytes + plan.placement.arena_bytes}, {"changes", changes}};
}

// Only a probe can tell a training step's two passes apart.
Measurement Server::bench() {
  const Request& request = session_->request();
  return session_->measure(
      {.warmup = request.timing.warmup, .runs = request.timing.runs, .is_evidence = !nvtx_tool_attached()},
      request.trains() ? layer_probe(request, device_->info()) : request.timing.probe.value_or(Probe::kNone));
}

void serve(const Listener& listener) {
  Server server(listener);
  for (Channel channel(Process::kChannel); !channel.is_closed();) {
    try {
      if (const std::optional<Json> message = channel.receive(-1)) channel.send(server.answer(*message));
    } catch (const std::exception& failure) {
      channel.send(error_answer(failure));
    }
  }
}

}  // namespace floorline
