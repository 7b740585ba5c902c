#include "bench/workbench/workbench.h"

#include "base/error.h"
#include "bench/measure/ceilings.h"
#include "bench/measure/environment.h"
#include "bench/measure/loading.h"
#include "bench/request/options.h"
#include "bench/result/json.h"
#include "bench/workbench/findings.h"
#include "bench/workbench/plugins.h"
#include "bench/workbench/shapes.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::shared_ptr<const Device> open_device(const Request& request, const WorkbenchLink& link) {
  std::shared_ptr<const Device> device = announce_device(request);
  if (device->info().emulated && request.is(Command::kKernelsBench, Command::kKernelsTune))
    fail("an emulated GPU's times would mean nothing. kernels check runs there.");
  link.send(Json::object());  // Or its note would pass for the last words of a crash.
  return device;
}

std::string place_of(const ShapeFindings& shape) {
  return fmt::format("{} in {}", shape_key(shape.op), name_in(kPrecisionNames, shape.precision));
}

// A plugin that is too fast is to be marked, and not believed.
Achieved achieved_at(const ShapeFindings& shape) {
  Achieved achieved{.was_busy = shape.ceilings->was_busy};
  for (const KernelFindings& found : shape.kernels)
    if (found.kernel.origin != Origin::kPlugin && found.hot_us && found.cold_us)
      achieved.add_kernel(shape.op, shape.cost, *found.hot_us, *found.cold_us);
  return achieved;
}

class Workbench {
 public:
  Workbench(const Request& request, const WorkbenchLink& link)
      : request_(request),
        link_(link),
        device_(open_device(request, link)),
        kernel_options_(kernel_options_for(request.execution.pdl, device_->info())),
        plugins_(request_, device_->info(), link),
        kinds_(chosen_ops(request, plugins_.choice().catalog, device_->info().kind)) {}

  void run() {
    if (request_.is(Command::kKernelsList) && request_.models.empty() && request_.kernels.shapes.empty())
      return list_catalog();
    if (!kinds_.empty()) choose_shapes();
    if (request_.is(Command::kKernelsTune) && !shapes_.empty()) tune();
    std::erase_if(shapes_, [&](const ShapeFindings& shape) {
      return std::ranges::count(link_.shown_places, place_of(shape)) > 0;
    });
    list();

    if (request_.is(Command::kKernelsBench))
      for (ShapeFindings& shape : shapes_) shape.ceilings = ceilings_at(shape.precision);
    examine_kernels(shapes_, request_.command, *device_, kernel_options_,
                    {std::bind_front(&Workbench::on_start, this), std::bind_front(&Workbench::on_done, this)});
    link_.enter("");
    send_document(shapes_.empty() ? std::nullopt : shapes_.front().ceilings);
  }

 private:
  // A GPU's bench comes to each shape a second time, briefly, to record its launches.
  void on_start(size_t index) {
    const Op& op = shapes_[index].op;
    link_.enter(shape_key(op));
    const std::string doing = fmt::format("{} {}", name_of(op), shape_text(op));
    Json message{{"share", 1.0 * index / shapes_.size()}, {"doing", doing}};
    if (request_.is(Command::kKernelsBench) && shapes_.size() > 1 && index == started_shapes_)
      message["line"] = fmt::format("{}/{}; {}", ++started_shapes_, shapes_.size(), doing);
    link_.send(message);
  }

  void on_done(size_t index) {
    ShapeFindings& shape = shapes_[index];
    link_.enter("");
    if (request_.is(Command::kKernelsBench))
      shape.ceilings = ceilings_[shape.precision] =
          keeper_at(shape.precision).after(achieved_at(shape), *ceilings_[shape.precision]);
    link_.send({{"place", place_of(shape)},
                {"text", findings_text(shape, request_.command, link_.screen)},
                {"results", findings_json(shape)}});
  }

  void send_document(const std::optional<Ceilings>& ceilings) const {
    Json document = new_document("kernels", describe_environment(*device_, request_.command_line, ceilings));
    document["pdl"] = name_in(kPdlNames, kernel_options_.overlaps ? Pdl::kOn : Pdl::kOff);
    link_.send({{"document", document}});
  }

  CeilingKeeper keeper_at(Precision precision) const { return {*device_, precision, request_.listener.note}; }

  std::optional<Ceilings> ceilings_at(Precision precision) {
    const auto [entry, is_new] = ceilings_.try_emplace(precision);
    if (is_new) entry->second = keeper_at(precision).current(request_.timing.remeasure);
    return entry->second;
  }

  Chooser chooser_with(Tuner* tuner) const {
    return {.choice = plugins_.choice(),
            .device = device_->info(),
            .table_for = std::bind_front(&SurvivingPlugins::table_for, &plugins_),
            .find_fault = [](const Op&, const Kernel&) { return std::nullopt; },
            .times_of = std::bind_front(&Tuner::times_of, tuner)};
  }

  void list_catalog() const {
    const Catalog& catalog = plugins_.choice().catalog;
    const DeviceKind kind = device_->info().kind;
    plugins_.refuse_idle(kinds_);
    link_.send({{"place", "catalog"},
                {"text", catalog_text(kinds_, catalog, kind, link_.screen)},
                {"results", catalog_json(kinds_, catalog, kind)}});
    send_document({});
  }

  void choose_shapes() {
    shapes_ = chosen_shapes(request_, kinds_, device_);
    if (!request_.kernels.variants.empty()) keep_shapes_of_named_variants();
    std::vector<Op> ops;
    std::ranges::transform(shapes_, std::back_inserter(ops), &ShapeFindings::op);
    plugins_.refuse_idle(ops);
    if (ops.empty()) return;

    std::erase_if(kinds_, [&](const Op& kind) { return std::ranges::count(ops, kind.index(), &Op::index) == 0; });
    refuse_idle_shape_options(request_, kinds_, device_);
    link_.send(Json::object());
    for (const Op& op : ops) plugins_.ask_needs(op);
    const Chooser chooser = chooser_with(nullptr);
    for (const Op& op : ops) chooser.candidates_for(op);  // It refuses a named variant that cannot run the shape.
    refuse_idle_choice(plugins_.choice(), shapes_, chooser);
  }

  void keep_shapes_of_named_variants() {
    const auto has = [&](const ShapeFindings& shape, const std::string& name) {
      return std::ranges::count(plugins_.table_for(shape.op), name, &Kernel::name) > 0;
    };
    for (const std::string& name : request_.kernels.variants)
      if (!plugins_.lacks_a_library() &&
          std::ranges::none_of(shapes_, [&](const ShapeFindings& shape) { return has(shape, name); }))
        fail("--variant: these ops have no variant \"{}\" on this device. kernels list shows those that they have.",
             name);
    std::erase_if(shapes_, [&](const ShapeFindings& shape) {
      return std::ranges::none_of(request_.kernels.variants, [&](const std::string& name) { return has(shape, name); });
    });
  }

  void tune() {
    TuningOptions tuning = tuning_options(Tuning::kAnew, request_);
    tuning.on_progress = [&](const std::string& line) {
      request_.listener.note(line);
      link_.send(Json::object());
    };
    Tuner tuner(*device_, tuning, kernel_options_, request_.listener.warner());
    for (const ShapeFindings& shape : shapes_) {
      const std::vector<Kernel> candidates = chooser_with(&tuner).candidates_for(shape.op);
      const Kernel& first = candidates.front();
      link_.enter(shape_key(shape.op));
      if (first.origin != Origin::kPlugin) {
        tuner.times_of(shape.op, candidates);
      } else if (!plugins_.why_lost(shape.op, first.name)) {
        tuned_plugins_[shape_key(shape.op)] = tune_plugin(shape.op, first, tuner, *device_, kernel_options_);
      }
    }
    link_.enter("");
    request_.listener.note("the times are in " + tuner.cache().file().string());
  }

  void list() {
    Tuner tuner(*device_, tuning_options(Tuning::kCached, request_), kernel_options_, request_.listener.warner());
    for (ShapeFindings& shape : shapes_) {
      list_kernels(shape, chooser_with(&tuner), tuner.cache().find(shape.op), request_.kernels.variants);
      const auto tuned = tuned_plugins_.find(shape_key(shape.op));
      for (KernelFindings& found : shape.kernels) {
        if (found.kernel.origin != Origin::kPlugin) continue;
        if (const std::optional<std::string> cause = plugins_.why_lost(shape.op, found.kernel.name)) {
          found = {.kernel = found.kernel, .verdict = Verdict{.fault = cause}, .is_lost = true};
        } else if (found.is_chosen && tuned != tuned_plugins_.end()) {
          found.verdict = tuned->second;
        }
      }
    }
  }

  const Request& request_;
  const WorkbenchLink& link_;
  std::shared_ptr<const Device> device_;
  KernelOptions kernel_options_;
  SurvivingPlugins plugins_;
  std::vector<Op> kinds_;
  std::map<Precision, std::optional<Ceilings>> ceilings_;
  std::vector<ShapeFindings> shapes_;
  size_t started_shapes_ = 0;
  std::map<std::string, Verdict> tuned_plugins_;  // By shape_key().
};

}  // namespace

void run_workbench(const Request& request, const Screen& screen, const OnMessage& on_message) {
  if (request.execution.plugins.empty()) return Workbench(request, {.screen = screen, .send = on_message}).run();
  Json brief{{"request", request_json(request)}, {"width", or_null(screen.width)}, {"escape", screen.escape}};
  const auto take = [&](const Json& message) {
    if (message.contains("place")) brief["shown_places"].push_back(message["place"]);
    on_message(message);
  };
  supervise(this_program(kServeKernelsFlag), request.timeout_seconds.value_or(kPluginCallSeconds), brief, take,
            request.listener.worker_output);
}

void serve_workbench(const Listener& listener) {
  Supervised supervised;
  supervised.run([&] {
    const Json& brief = supervised.brief();
    Request request = request_from(brief.at("request"));
    request.listener = listener;
    const WorkbenchLink link{.screen = {read_as<std::optional<size_t>>(brief.at("width")), brief.at("escape")},
                             .shown_places = read_as<Words>(field(brief, "shown_places")),
                             .casualties = supervised.casualties(),
                             .send = std::bind_front(&Supervised::send, &supervised),
                             .enter = std::bind_front(&Supervised::enter, &supervised)};
    Workbench(request, link).run();
  });
}

}  // namespace floorline
