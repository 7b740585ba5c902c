#include "base/error.h"
#include "bench/workbench/shapes.h"
#include "kernels/workbench/bucket.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

// An option, and another value for it. If the shapes are the same at both, it has no effect.
struct Alternative {
  std::string option;
  bool is_given;
  std::function<void(Request&)> apply;
  std::string_view reason;
};

std::vector<Alternative> alternatives_to(const Request& request, DeviceKind device) {
  const auto another_size = [](const std::vector<int>& sizes) { return std::vector{sizes.front() > 3 ? 1 : 8}; };
  const Mask another_mask = request.input.random.mask == Mask::kRagged ? Mask::kNone : Mask::kRagged;
  const Padding another_padding =
      request.execution.pass.padding == Padding::kCompute ? Padding::kSkip : Padding::kCompute;
  return {
      {"--batch", !request.input.batch_sizes.empty(),
       [=](Request& r) { r.input.batch_sizes = another_size(r.input.batch_sizes); },
       "none of the ops examined depends on the batch's size"},
      {"--seq", !request.input.lengths.empty(), [=](Request& r) { r.input.lengths = another_size(r.input.lengths); },
       "none of the ops examined depends on a text's length"},
      {"--mask", request.input.random.mask != Mask::kNone, [=](Request& r) { r.input.random.mask = another_mask; },
       "none of the ops examined depends on which tokens are padding"},
      {"--padding", request.execution.pass.padding.has_value(),
       [=](Request& r) { r.execution.pass.padding = another_padding; },
       "none of the ops examined meets any padding, which --mask ragged adds"},
      {"--loss", request.input.random.labels && !request.execution.pass.plan.backward,
       [](Request& r) { r.input.random.labels = false; }, "the loss adds none of the ops examined"},
      {"--max-new-tokens", request.generates(), [](Request& r) { r.generation.max_new_tokens.reset(); },
       "generating gives the ops examined no other shapes"},
      {"--fuse", !request.execution.model.fuse, [](Request& r) { r.execution.model.fuse = true; },
       "none of the ops examined is fused"},
      {"--backward", request.execution.pass.plan.backward, [](Request& r) { r.execution.pass.plan.backward = false; },
       "a training step gives the ops examined no other shapes"},
      {"--dropout", request.execution.dropout, [](Request& r) { r.execution.dropout = false; },
       "the model has no dropout in the ops examined"},
      {"--dtype",
       std::ranges::count(request.execution.precisions, Precision::kFp32) < std::ssize(request.execution.precisions),
       [](Request& r) { r.execution.precisions = {Precision::kFp32}; },
       device == DeviceKind::kCpu ? "on the CPU it applies to weight matrices, and the ops examined have none"
                                  : "the ops examined are the same as in fp32"}};
}

}  // namespace

void refuse_idle_shape_options(const Request& request, const std::vector<Op>& kinds,
                               const std::shared_ptr<const Device>& device) {
  const auto shape_keys = [&](Request varied) {
    varied.listener = {};  // The model's notices have been given.
    std::set<std::string> keys;
    for (const ShapeFindings& shape : chosen_shapes(varied, kinds, device)) keys.insert(shape_key(shape.op));
    return keys;
  };
  std::set<std::string> as_given;
  for (const auto& [option, is_given, apply, reason] : alternatives_to(request, device->info().kind)) {
    if (!is_given) continue;
    if (as_given.empty()) as_given = shape_keys(request);
    Request varied = request;
    apply(varied);
    try {
      if (shape_keys(varied) != as_given) continue;
    } catch (const Error&) {
      continue;  // The model refuses the other value, so this one matters.
    }
    fail("{} has no effect here: {}. Leave it out.", option, reason);
  }
}

void refuse_idle_choice(const KernelChoice& choice, std::span<const ShapeFindings> shapes, const Chooser& chooser) {
  std::vector<Op> ops;  // A composite op is weighed against its parts.
  for (const ShapeFindings& shape : shapes) {
    ops.push_back(shape.op);
    std::ranges::copy(parts_of(shape.op), std::back_inserter(ops));
  }
  const auto any_row = [&](const auto& is_meant) {
    return std::ranges::any_of(ops, [&](const Op& op) {
      return std::ranges::any_of(chooser.table_for(op), [&](const Kernel& row) { return is_meant(op, row); });
    });
  };

  for (const auto& item : choice.named) {
    const std::string &op_name = item.first, &variant = item.second.variant;
    const auto is_named = [&](const Op& op, const Kernel& row) {
      return name_of(op) == op_name && row.name == variant;
    };
    if (!any_row(is_named))
      fail("--kernels {}={} has no effect here: {} is not among the ops examined. Leave it out.", op_name, variant,
           op_name);
    if (!any_row(
            [&](const Op& op, const Kernel& row) { return is_named(op, row) && row.supports(op, chooser.device); }))
      fail("--kernels {}={} has no effect here: it supports none of these shapes. Leave it out.", op_name, variant);
  }
  // On a GPU it stays valid, so that a command outlives its variant's trial.
  if (choice.takes_experimental && chooser.device.kind == DeviceKind::kCpu)
    fail("--kernels experimental has no effect: only a GPU has such variants, and this run is on the CPU.");
  if (choice.family != KernelChoice::Family::kAuto &&
      !any_row([](const Op&, const Kernel& row) { return row.origin == Origin::kLibrary; }))
    fail("--kernels {} has no effect here: no library has a variant of the ops examined. Leave it out.",
         choice.family == KernelChoice::Family::kOwn ? "own" : "library");
}

}  // namespace floorline
