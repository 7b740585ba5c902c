#include "bench/cli/kernel_workbench.h"

#include <algorithm>

#include "base/error.h"
#include "bench/cli/console.h"
#include "bench/cli/kernel_effects.h"
#include "bench/cli/kernel_plugins.h"
#include "bench/cli/kernel_shapes.h"
#include "bench/cli/loading.h"
#include "bench/workbench/examine.h"
#include "bench/workbench/findings_report.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::shared_ptr<const Device> open_device(const Options& options, KernelAction action, const WorkbenchLink& link) {
  std::shared_ptr<const Device> device = announce_device(options);
  if (device->info().emulated && (action == KernelAction::kBench || action == KernelAction::kTune))
    fail("an emulated GPU's times would mean nothing. kernels check runs there.");
  if (options.overlap_kernels) check_dependent_launch(device->info());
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
  Workbench(const Options& options, KernelAction action, const WorkbenchLink& link)
      : options_(options),
        action_(action),
        link_(link),
        device_(open_device(options, action, link)),
        plugins_(options_, device_->info(), link),
        kinds_(chosen_ops(options, plugins_.choice().catalog, device_->info().kind)) {}

  void run() {
    if (action_ == KernelAction::kList && options_.models.empty() && options_.op_shapes.empty()) return list_catalog();
    if (!kinds_.empty()) choose_shapes();
    if (action_ == KernelAction::kTune && !shapes_.empty()) tune();
    std::erase_if(shapes_, [&](const ShapeFindings& shape) {
      return std::ranges::count(link_.shown_places, place_of(shape)) > 0;
    });
    list();

    if (action_ == KernelAction::kBench)
      for (ShapeFindings& shape : shapes_) shape.ceilings = ceilings_at(shape.precision);
    examine_kernels(shapes_, action_, *device_, {options_.overlap_kernels},
                    {std::bind_front(&Workbench::on_start, this), std::bind_front(&Workbench::on_done, this)});
    link_.enter("");
    send_document(shapes_.empty() ? std::nullopt : shapes_.front().ceilings);
  }

 private:
  void on_start(size_t index) const {
    const Op& op = shapes_[index].op;
    link_.enter(shape_key(op));
    link_.send({{"share", 1.0 * index / shapes_.size()}, {"doing", fmt::format("{} {}", name_of(op), shape_text(op))}});
  }

  void on_done(size_t index) {
    ShapeFindings& shape = shapes_[index];
    link_.enter("");
    if (action_ == KernelAction::kBench)
      shape.ceilings = ceilings_[shape.precision] =
          ceilings_after(achieved_at(shape), ceilings_[shape.precision], *device_, shape.precision);
    link_.send({{"place", place_of(shape)},
                {"text", findings_text(shape, action_, link_.screen)},
                {"results", findings_json(shape)}});
  }

  void send_document(const std::optional<Ceilings>& ceilings) const {
    link_.send({{"document", kernels_document(describe_environment(*device_, options_.command_line, ceilings))}});
  }

  std::optional<Ceilings> ceilings_at(Precision precision) {
    options_.precision = precision;
    const auto [entry, is_new] = ceilings_.try_emplace(precision);
    if (is_new) entry->second = ceilings_of(*device_, options_);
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
    plugins_.refuse_idle(kinds_, action_);
    link_.send({{"place", "catalog"},
                {"text", catalog_text(kinds_, catalog, kind, link_.screen)},
                {"results", catalog_json(kinds_, catalog, kind)}});
    send_document({});
  }

  void choose_shapes() {
    shapes_ = chosen_shapes(options_, action_, kinds_, device_);
    if (!options_.variants.empty()) keep_shapes_of_named_variants();
    std::vector<Op> ops;
    std::ranges::transform(shapes_, std::back_inserter(ops), &ShapeFindings::op);
    plugins_.refuse_idle(ops, action_);
    if (ops.empty()) return;

    std::erase_if(kinds_, [&](const Op& kind) { return std::ranges::count(ops, kind.index(), &Op::index) == 0; });
    refuse_idle_shape_options(options_, action_, kinds_, device_);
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
    for (const std::string& name : options_.variants)
      if (!plugins_.lacks_a_library() &&
          std::ranges::none_of(shapes_, [&](const ShapeFindings& shape) { return has(shape, name); }))
        fail("--variant: these ops have no variant \"{}\" on this device. kernels list shows those that they have.",
             name);
    std::erase_if(shapes_, [&](const ShapeFindings& shape) {
      return std::ranges::none_of(options_.variants, [&](const std::string& name) { return has(shape, name); });
    });
  }

  void tune() {
    TuningOptions tuning = tuning_options(Tuning::kAnew);
    tuning.on_progress = [&](const std::string& line) {
      note(line);
      link_.send(Json::object());
    };
    Tuner tuner(*device_, tuning, {options_.overlap_kernels}, warn);
    for (const ShapeFindings& shape : shapes_) {
      const std::vector<Kernel> contenders = chooser_with(&tuner).candidates_for(shape.op);
      const Kernel& first = contenders.front();
      link_.enter(shape_key(shape.op));
      if (first.origin != Origin::kPlugin) {
        tuner.times_of(shape.op, contenders);
      } else if (!plugins_.why_lost(shape.op, first.name)) {
        tuned_plugins_[shape_key(shape.op)] = tune_plugin(shape.op, first, tuner, *device_, {options_.overlap_kernels});
      }
    }
    link_.enter("");
    note("the times are in " + tuner.cache().file().string());
  }

  void list() {
    Tuner tuner(*device_, tuning_options(Tuning::kCached), {options_.overlap_kernels}, warn);
    for (ShapeFindings& shape : shapes_) {
      list_kernels(shape, chooser_with(&tuner), tuner.cache().find(shape.op), options_.variants);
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

  Options options_;
  KernelAction action_;
  const WorkbenchLink& link_;
  std::shared_ptr<const Device> device_;
  SurvivingPlugins plugins_;
  std::vector<Op> kinds_;
  std::map<Precision, std::optional<Ceilings>> ceilings_;
  std::vector<ShapeFindings> shapes_;
  std::map<std::string, Verdict> tuned_plugins_;  // By shape_key().
};

}  // namespace

void run_workbench(const Options& options, KernelAction action, const WorkbenchLink& link) {
  Workbench(options, action, link).run();
}

}  // namespace floorline
