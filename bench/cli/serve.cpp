#include "bench/cli/serve.h"

#include <sys/prctl.h>

#include <map>

#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/cli/effects.h"
#include "bench/cli/measuring.h"
#include "bench/report/json_parts.h"
#include "bench/sweep/channel.h"
#include "engine/runtime/executor.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

void list_modules(const Layer& layer, Json& list, const std::string& range = "") {
  const bool is_range = layer.kind == Layer::Kind::kRange;
  if (layer.kind != Layer::Kind::kStep)
    list.push_back({{"name", layer.name},
                    {"kind", is_range ? "range" : "module"},
                    {"range", text_or_null(range)},
                    {"time_us", or_null(layer.figures.time_us)},
                    {"backward_us", or_null(layer.figures.backward_us)},
                    {"saved_bytes", layer.figures.arena.saved_bytes},
                    {"gradient_bytes", layer.figures.arena.gradient_bytes},
                    {"floor_us", or_null(layer.figures.floor_us)},
                    {"steps", layer.figures.steps},
                    {"fused_into", or_null(layer.fused_into)}});
  for (const Layer& child : layer.children) list_modules(child, list, is_range ? layer.name : range);
}

// A sweep has many points, and these are only other arrangements of the layers and the steps.
void drop_tables(Json& pass) {
  for (const char* key : {"rows", "above_floor", "arena_peak"}) pass.erase(key);
  for (const char* phase : {"prefill", "decode"})
    if (field(pass, phase).is_object()) drop_tables(pass[phase]);
}

class Server {
 public:
  explicit Server(Options options) : options_(std::move(options)) { options_.trace_folder.reset(); }

  Json answer(const Json& request) {
    static const std::map<std::string, Json (Server::*)(const Json&)> kActions{
        {"describe", &Server::describe}, {"load", &Server::load},       {"outputs", &Server::outputs},
        {"time", &Server::time},         {"clocks", &Server::clocks},   {"measure", &Server::measure},
        {"profile", &Server::profile},   {"trace", &Server::trace},     {"layers", &Server::layers},
        {"memory", &Server::memory},     {"outline", &Server::outline}, {"gauge", &Server::gauge_machine}};
    try {
      return (this->*kActions.at(request.at("do")))(request);
    } catch (const std::bad_alloc&) {
      return {{"error", "out of memory. Use a smaller batch or model."}};
    } catch (const std::exception& error) {
      return {{"error", error.what()}};
    }
  }

 private:
  Json environment(const std::optional<Ceilings>& ceilings) const {
    std::vector<std::string> command = options_.command_line;
    command.erase(command.begin() + 2);  // --serve
    return new_document(describe_environment(*device_, command, ceilings), "").at("environment");
  }

  // The machine as it is at each precision. Every point then has the same ceilings, even if they cannot be cached.
  Json describe(const Json&) {
    device_ = announce_device(options_);
    const KernelChoice choice = kernel_choice(options_, device_->info(), [](const std::string&) {});
    check_effects_of(choice, device_->info(), options_);
    variants_.emplace(choice);
    Json environments;
    for (const Precision precision : options_.precisions) {
      options_.precision = precision;
      environments[std::string(name_in(kPrecisionNames, precision))] = environment(ceilings_of(*device_, options_));
    }
    return environments;
  }

  // After "describe": why a named variant has no step at this point or those before it, if that is so.
  Json outline(const Json& request) {
    const LoadedModel loaded = open_point(request);
    for (const PlanKey& key : plan_keys(workload_.batch, loaded.model->network(), options_, false))
      variants_->add(*loaded.model, loaded.model->ops_of(key));
    return {{"why_unused", variants_->why_unused()}};
  }

  LoadedModel open_point(const Json& request) {
    options_.device.kind = request.at("on_gpu").get<bool>() ? DeviceKind::kCuda : DeviceKind::kCpu;
    options_.precision = *value_in(kPrecisionNames, text_at(request, "dtype"));
    options_.fuse = request.value("fuse", options_.fuse);
    options_.kernels = request.value("kernels", options_.kernels);
    options_.overlap_kernels = request.value("pdl", options_.overlap_kernels);
    options_.backward = request.value("backward", options_.backward);
    options_.dropout = request.value("dropout", options_.dropout);
    if (request.contains("head")) options_.head = value_in(kHeadNames, text_at(request, "head"));
    if (request.contains("padding")) options_.padding = value_in(kPaddingNames, text_at(request, "padding"));
    if (request.contains("graph")) options_.launch = request.at("graph").get<bool>() ? Launch::kGraph : Launch::kStream;

    runner_.reset();
    fastest_pass_us_.clear();
    device_ = choose_device(options_.device, options_.threads).device;
    const std::vector<uint8_t> source = request.at("source");
    LoadedModel loaded = load_model({source.begin(), source.end()}, device_, options_);
    loaded.setup.model = request.at("model");
    loaded.setup.ceilings = ceilings_from(request.at("ceilings"));
    workload_ = {.batch = read_safetensors(text_at(request, "inputs")),
                 .read_us = request.at("read_us"),
                 .tokenize_us = request.at("tokenize_us")};
    return loaded;
  }

  Json load(const Json& request) {
    const LoadedModel loaded = open_point(request);
    runner_ = make_measuring_runner(options_, loaded, options_.probe.value_or(Probe::kNone));
    result_.setup = load_workload(loaded.setup, *runner_, workload_);

    const Capacity& capacity = runner_->layout().capacity();
    Json plan{name_in(kLaunchNames, runner_->launch()), options_.overlap_kernels, capacity.tokens,
              capacity.decoder.tokens};
    size_t steps = 0;
    for (const Phase& phase : runner_->phases()) {
      for (const Step& step : phase.plan().steps) plan.push_back({step.name, step.work, step.kernel.label()});
      steps += phase.passes * phase.plan().steps.size();
    }
    const Setup& setup = result_.setup;
    return {{"plan", plan},
            {"steps", steps},
            {"padding", name_in(kPaddingNames, runner_->layout().padding())},
            {"generates", options_.generates()},
            {"compile_us", setup.plan_us + setup.tune_us + setup.pack_us + setup.capture_us}};
  }

  // Of a generation: its tokens, and the logits of its last pass.
  Json outputs(const Json& request) {
    std::vector<float> tokens;
    if (auto* generator = dynamic_cast<Generator*>(runner_.get())) {
      for (const Ids& ids : generator->generate()) tokens.insert(tokens.end(), ids.begin(), ids.end());
    } else {
      run_plainly(*runner_);
    }
    runner_->fetch();
    check_finite(*runner_);
    TensorMap tensors = runner_->outputs();
    tensors.merge(named_gradients(*runner_));
    if (!tokens.empty())
      tensors.emplace("tokens", Tensor({runner_->layout().capacity().sequences, options_.new_tokens()}, tokens));
    write_safetensors(text_at(request, "file"), tensors);
    Json names = Json::array();
    for (const auto& [name, tensor] : tensors) names.push_back(name);
    return {{"outputs", names}};
  }

  Json time(const Json& request) {
    for (int left = request.at("warmup"); left > 0; --left) run_plainly(*runner_);
    std::vector<double> samples(request.at("runs").get<size_t>());
    for (double& us : samples) {
      runner_->rewind();
      for (const Phase& phase : runner_->phases()) {
        const double phase_us = time_us([&] { runner_->compute(phase, phase.passes); });
        double& fastest_us = fastest_pass_us_.try_emplace(&phase, INFINITY).first->second;
        fastest_us = std::min(fastest_us, phase_us / phase.passes);
        us += phase_us;
      }
    }
    return {{"samples", samples}};
  }

  Json clocks(const Json&) {
    const Clocks now = device_->clocks().value_or(Clocks{});
    return {{"throttled", now.throttled},
            {"power_limit_watts", or_null(now.power_limit_watts)},
            {"performance_state", or_null(now.performance_state)}};
  }

  // For the runs of "time", which lie between this request and the next like it.
  Json gauge_machine(const Json&) {
    if (!is_worth_gauging(device_->info(), options_.runs)) return Json::object();
    const Rates now = gauge(*device_);
    machine_speed_ = lower_of(now, machine_speed_.value_or(now));
    return Json::object();
  }

  Json memory(const Json&) {
    const Plan& plan = runner_->plan();
    const auto fixed_bytes = static_cast<int64_t>(runner_->model().weight_bytes() + plan.workspace_bytes);
    const std::vector<ArenaUse> uses = profile_memory(plan).steps;
    Json changes = Json::array();
    for (size_t i = 0; i < uses.size(); ++i)
      changes.push_back({{"name", plan.graph.nodes[i].scope},
                         {"work", plan.steps[i].work},
                         {"change_bytes", uses[i].taken_bytes - uses[i].freed_bytes},
                         {"bytes", fixed_bytes + uses[i].alive_bytes - uses[i].freed_bytes}});
    return {{"peak_bytes", fixed_bytes + plan.placement.arena_bytes}, {"changes", changes}};
  }

  // Only a probe can tell a training step's two passes apart.
  Json measure(const Json&) {
    const Probe usual = options_.backward ? least_disturbing_probe(options_, device_->info()) : Probe::kNone;
    return measure_with({.warmup = options_.warmup, .runs = options_.runs, .is_evidence = !nvtx_tool_attached()},
                        options_.probe.value_or(usual));
  }

  Json profile(const Json& request) {
    return measure_with({.warmup = 1, .runs = request.at("runs").get<int>()},
                        options_.probe.value_or(least_disturbing_probe(options_, device_->info())),
                        ceilings_from(request.at("ceilings")));
  }

  std::optional<Ceilings> checked_ceilings() const {
    Achieved achieved;
    for (const auto& [phase, us] : fastest_pass_us_) achieved.add_pass(*runner_, *phase, us);
    achieved.add(*runner_, result_.measurement);
    return ceilings_after(achieved, result_.setup.ceilings, *device_, options_.precision);
  }

  Json measure_with(const Schedule& schedule, Probe probe, const std::optional<Ceilings>& settled = {}) {
    SavedOutputs nothing_saved(options_);
    result_ = measure_workload(result_.setup, *runner_, workload_, schedule, probe, nothing_saved);
    if (machine_speed_) result_.measurement.conditions.machine_speed = machine_speed_;
    result_.setup.ceilings = settled ? settled : checked_ceilings();
    const Json surroundings = environment(result_.setup.ceilings);
    Json json, modules = Json::array();
    if (probe == Probe::kEvents || probe == Probe::kCupti) {
      const Profile profile = make_profile(*runner_, result_);
      json = profiled_json(result_, profile, {});
      drop_tables(json);
      list_modules(profile.run, modules);
    } else {
      json = result_json(result_);
    }
    VariantUse variants(runner_->model().options().kernels);
    variants.add(*runner_);
    json.update({{"unused_variants", variants.unused()}, {"environment", surroundings}});
    return {{"result", json}, {"modules", modules}};
  }

  Json trace(const Json& request) {
    options_.trace_folder = text_at(request, "folder");
    make_folder(*options_.trace_folder);
    check_trace_size(*runner_, options_.trace_schedule);
    write_traces(options_, *runner_, result_);
    return Json::object();
  }

  Json layers(const Json& request) {
    write_safetensors(text_at(request, "file"), layer_outputs(options_, *runner_, workload_.batch));
    return Json::object();
  }

  Options options_;
  std::shared_ptr<const Device> device_;
  std::optional<VariantUse> variants_;
  Workload workload_;
  std::unique_ptr<Runner> runner_;
  std::map<const Phase*, double> fastest_pass_us_;  // In "time".
  std::optional<Rates> machine_speed_;
  Result result_;
};

}  // namespace

void serve(const Options& options) {
  prctl(PR_SET_NAME, "floorline");  // Else ps calls it "exe".
  Server server(options);
  Channel channel(Channel::kWorkersEnd);
  while (!channel.is_closed())
    if (const std::optional<Json> request = channel.receive(-1)) channel.send(server.answer(*request));
}

}  // namespace floorline
