#include "bench/workbench/shapes.h"

#include "base/error.h"
#include "bench/measure/loading.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

std::vector<Op> ops_of_model(Request request, Precision precision, const std::shared_ptr<const Device>& device) {
  const std::string& name = request.models.front();
  std::error_code absent;
  const std::string hint = suggest(name, names_of(one_of_each_op(), [](const Op& op) { return name_of(op); }));
  const bool is_like_an_op = name.find_first_of("/:.-") == name.npos && (name.find('_') != name.npos || !hint.empty());
  if (is_like_an_op && !std::filesystem::exists(name, absent))
    fail("there is no op or folder \"{}\". The ops are: {}.{}", name, list_op_names(), hint);
  request.execution.precisions = {precision};
  request.network.random_weights = true;  // Only the shapes matter.
  request.execution.plugins.clear();
  request.execution.kernels = "auto";
  const LoadedModel loaded = load_model(request, device);
  std::ranges::for_each(loaded.notices, request.listener.note);
  Workloads workloads(request.input, loaded.source, loaded.model->network(), batching_for(request));
  std::vector<Op> ops;
  while (const std::optional<Workload> workload = workloads.next())
    std::ranges::copy(planned_ops(request, *loaded.model, workload->batch, request.is(Command::kKernelsTune)),
                      std::back_inserter(ops));
  return ops;
}

std::vector<Op> ops_from_text(const Request& request, const std::vector<Op>& kinds, Precision precision,
                              DeviceKind device) {
  std::vector<Op> ops;
  for (const Op& kind : kinds) {
    std::vector<std::string_view> texts(request.kernels.shapes.begin(), request.kernels.shapes.end());
    if (texts.empty()) texts = shape_form(kind).usual;
    for (const std::string_view text : texts) ops.push_back(parse_shape(kind, text, precision, device));
  }
  return ops;
}

}  // namespace

std::vector<Op> chosen_ops(const Request& request, const Catalog& catalog, DeviceKind device) {
  std::vector<Op> ops;
  for (const std::string& name : request.kernels.ops) {
    const std::optional<Op> op = op_named(name);
    if (!op) fail("there is no op \"{}\". Choose one of: {}.", name, list_op_names());
    if (kernels_for(*op, device).empty()) fail("{} is an op for GPUs, and this run is on the CPU.", name);
    ops.push_back(*op);
  }
  if (!ops.empty()) return ops;
  for (const Op& op : one_of_each_op()) {
    const std::vector<Kernel> table = catalog.table_for(op, device);
    if (request.execution.plugins.empty() ? !table.empty()
                                          : std::ranges::count(table, Origin::kPlugin, &Kernel::origin) > 0)
      ops.push_back(op);
  }
  return ops;
}

std::vector<ShapeFindings> chosen_shapes(const Request& request, const std::vector<Op>& kinds,
                                         const std::shared_ptr<const Device>& device) {
  std::vector<ShapeFindings> shapes;
  for (const Precision precision : request.execution.precisions) {
    check_precision(precision, device->info());
    std::map<std::string, size_t> places;
    for (const Op& op : request.models.empty() ? ops_from_text(request, kinds, precision, device->info().kind)
                                               : ops_of_model(request, precision, device)) {
      if (std::ranges::count(kinds, op.index(), &Op::index) == 0) continue;
      const auto [place, is_new] = places.try_emplace(shape_key(op), shapes.size());
      if (is_new) shapes.push_back({.op = op, .precision = precision});
      shapes[place->second].uses += !request.models.empty();
    }
  }
  if (shapes.empty())
    fail("{} has no step of these ops. kernels list MODEL shows those that it has.", request.models.front());
  return shapes;
}

}  // namespace floorline
