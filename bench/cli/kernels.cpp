#include <algorithm>

#include "bench/cli/commands.h"
#include "bench/cli/console.h"
#include "bench/cli/file_use.h"
#include "bench/cli/kernel_shapes.h"
#include "bench/cli/loading.h"
#include "bench/report/format.h"
#include "bench/workbench/examine.h"
#include "bench/workbench/findings_report.h"
#include "kernels/workbench/shape_text.h"
#include "weights/checkpoint.h"
#include "weights/error.h"

namespace floorline {
namespace {

class Workbench {
 public:
  Workbench(const Options& options, KernelAction action)
      : options_(options),
        action_(action),
        device_(announce_device(options)),
        choice_(kernel_choice(options, device_->info())) {}

  void run() {
    if (action_ == KernelAction::kList && options_.models.empty() && options_.op_shapes.empty()) return print_catalog();
    if (device_->info().emulated && (action_ == KernelAction::kBench || action_ == KernelAction::kTune))
      fail("an emulated GPU's times would mean nothing. kernels check runs there.");
    if (options_.overlap_kernels) check_dependent_launch(device_->info());
    shapes_ = chosen_shapes(options_, action_, choice_.catalog, device_);
    if (action_ == KernelAction::kTune) tune();
    list();

    if (action_ == KernelAction::kBench)
      for (ShapeFindings& shape : shapes_) shape.ceilings = ceilings_at(shape.precision);
    const auto on_start = [&](size_t i) {
      show_bar(1.0 * i / shapes_.size(), fmt::format("{} {}", name_of(shapes_[i].op), shape_text(shapes_[i].op)));
    };
    const auto on_done = [&](size_t i) {
      if (!options_.json) print((i > 0 ? "\n" : "") + findings_text(shapes_[i], action_, stdout_screen()));
    };
    examine_kernels(shapes_, action_, *device_, options_.overlap_kernels, {on_start, on_done});
    if (options_.json) print(findings_json(shapes_, environment(shapes_.front().ceilings)));
    conclude();
  }

 private:
  Environment environment(const std::optional<Ceilings>& ceilings) const {
    return describe_environment(*device_, options_.command_line, ceilings);
  }

  std::optional<Ceilings> ceilings_at(Precision precision) {
    options_.precision = precision;
    const auto [entry, is_new] = ceilings_.try_emplace(precision);
    if (is_new) entry->second = ceilings_of(*device_, options_);
    return entry->second;
  }

  Chooser chooser_with(Tuner& tuner) const {
    return {.choice = choice_,
            .device = device_->info(),
            .table_for = [this](const Op& op) { return choice_.catalog.table_for(op, device_->info().kind); },
            .find_fault = [](const Op&, const Kernel&) { return std::nullopt; },
            .times_of = std::bind_front(&Tuner::times_of, &tuner)};
  }

  void print_catalog() const {
    const DeviceKind kind = device_->info().kind;
    const std::vector<Op> ops = chosen_ops(options_, choice_.catalog, kind);
    print(options_.json ? catalog_json(ops, choice_.catalog, environment({}))
                        : catalog_text(ops, choice_.catalog, kind, stdout_screen()));
  }

  void tune() const {
    Tuner tuner(*device_, tuning_options(Tuning::kAnew), options_.overlap_kernels, warn);
    for (const ShapeFindings& shape : shapes_) tuner.times_of(shape.op, chooser_with(tuner).contenders_for(shape.op));
    note("the times are in " + tuner.cache().file().string());
  }

  void list() {
    Tuner tuner(*device_, tuning_options(Tuning::kCached), options_.overlap_kernels, warn);
    for (ShapeFindings& shape : shapes_)
      list_kernels(shape, chooser_with(tuner), tuner.cache().find(shape.op), options_.variants);
    for (const std::string& name : options_.variants)
      if (count([&](const KernelFindings& found) { return found.kernel.name == name; }) == 0)
        fail("--variant: these ops have no variant \"{}\" on this device. kernels list shows those that they have.",
             name);
    std::erase_if(shapes_, [](const ShapeFindings& shape) { return shape.kernels.empty(); });
  }

  int64_t count(const std::function<bool(const KernelFindings&)>& counts) const {
    int64_t total = 0;
    for (const ShapeFindings& shape : shapes_) total += std::ranges::count_if(shape.kernels, counts);
    return total;
  }

  // A check that ran nothing of what was asked for must not pass.
  void conclude() const {
    if (action_ == KernelAction::kList || action_ == KernelAction::kTune) return;
    const int64_t checked = count([](const KernelFindings& found) { return found.verdict.has_value(); });
    if (const int64_t wrong = count(&KernelFindings::has_fault))
      fail("{} of {} failed.", wrong, format_count(checked, "check"));
    for (const ShapeFindings& shape : shapes_) {
      for (const KernelFindings& one : shape.kernels) {
        const bool is_asked_for = one.kernel.origin == Origin::kPlugin || !options_.variants.empty();
        if (is_asked_for && count([&](const KernelFindings& other) {
                              return other.kernel.name == one.kernel.name && other.verdict;
                            }) == 0)
          fail("variant \"{}\" supports none of these shapes, so it was not checked: it needs {}.", one.kernel.name,
               one.need);
      }
    }
  }

  Options options_;
  KernelAction action_;
  std::shared_ptr<const Device> device_;
  KernelChoice choice_;
  std::map<Precision, std::optional<Ceilings>> ceilings_;
  std::vector<ShapeFindings> shapes_;
};

}  // namespace

void kernels_command(const Options& options, KernelAction action) {
  const Destinations destinations(file_use(options, "kernels"));
  read_weights_in_place();
  Workbench(options, action).run();
}

}  // namespace floorline
