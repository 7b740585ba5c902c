#include "bench/cli/kernel_shapes.h"

#include <algorithm>

#include "base/error.h"
#include "base/names.h"
#include "bench/cli/measuring.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::vector<Op> ops_of_model(Options options, Precision precision, const std::shared_ptr<const Device>& device,
                             bool answers) {
  const std::string& name = options.models.front();
  std::error_code absent;
  const std::string hint = suggest(name, names_of(one_of_each_op(), [](const Op& op) { return name_of(op); }));
  const bool is_like_an_op = name.find_first_of("/:.-") == name.npos && (name.find('_') != name.npos || !hint.empty());
  if (is_like_an_op && !std::filesystem::exists(name, absent))
    fail("there is no op or folder \"{}\". The ops are: {}.{}", name, list_op_names(), hint);
  options.precision = precision;
  options.random_weights = true;  // Only the shapes matter.
  options.plugins.clear();
  options.kernels = "auto";
  const LoadedModel loaded = load_model(name, device, options);
  Workloads workloads(options, loaded.source, loaded.model->network(), measuring_batches(options));
  std::vector<Op> ops;
  while (const std::optional<Workload> workload = workloads.next())
    for (const PlanKey& key : plan_keys(workload->batch, loaded.model->network(), options, answers))
      std::ranges::copy(loaded.model->ops_of(key), std::back_inserter(ops));
  return ops;
}

std::vector<Op> ops_from_text(const Options& options, const std::vector<Op>& kinds, Precision precision,
                              DeviceKind device) {
  std::vector<Op> ops;
  for (const Op& kind : kinds) {
    std::vector<std::string_view> texts(options.op_shapes.begin(), options.op_shapes.end());
    if (texts.empty()) texts = shape_form(kind).usual;
    for (const std::string_view text : texts) ops.push_back(parse_shape(kind, text, precision, device));
  }
  return ops;
}

}  // namespace

std::vector<Op> chosen_ops(const Options& options, const Catalog& catalog, DeviceKind device) {
  std::vector<Op> ops;
  for (const std::string& name : options.ops) {
    const std::optional<Op> op = op_named(name);
    if (!op) fail("there is no op \"{}\". Choose one of: {}.", name, list_op_names());
    if (kernels_for(*op, device).empty()) fail("{} is an op for GPUs, and this run is on the CPU.", name);
    ops.push_back(*op);
  }
  if (!ops.empty()) return ops;
  for (const Op& op : one_of_each_op()) {
    const std::vector<Kernel> table = catalog.table_for(op, device);
    if (options.plugins.empty() ? !table.empty() : std::ranges::count(table, Origin::kPlugin, &Kernel::origin) > 0)
      ops.push_back(op);
  }
  return ops;
}

std::vector<ShapeFindings> chosen_shapes(const Options& options, KernelAction action, const std::vector<Op>& kinds,
                                         const std::shared_ptr<const Device>& device) {
  std::vector<ShapeFindings> shapes;
  for (const Precision precision : options.precisions) {
    check_precision(precision, device->info());
    std::map<std::string, size_t> places;
    for (const Op& op : options.models.empty()
                            ? ops_from_text(options, kinds, precision, device->info().kind)
                            : ops_of_model(options, precision, device, action == KernelAction::kTune)) {
      if (std::ranges::count(kinds, op.index(), &Op::index) == 0) continue;
      const auto [place, is_new] = places.try_emplace(shape_key(op), shapes.size());
      if (is_new) shapes.push_back({.op = op, .precision = precision});
      shapes[place->second].uses += !options.models.empty();
    }
  }
  if (shapes.empty())
    fail("{} has no step of these ops. kernels list MODEL shows those that it has.", options.models.front());
  return shapes;
}

}  // namespace floorline
