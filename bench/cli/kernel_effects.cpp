#include "bench/cli/kernel_effects.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "bench/cli/kernel_shapes.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

// An option, and another value for it. If the shapes are the same at both, it has no effect.
struct Alternative {
  std::string option;
  bool is_given;
  std::function<void(Options&)> apply;
  std::string_view reason;
};

std::vector<Alternative> alternatives_to(const Options& options, DeviceKind device) {
  const auto another_size = [](const std::vector<int>& sizes) { return std::vector{sizes.front() > 3 ? 1 : 8}; };
  const Mask another_mask = options.random.mask == Mask::kRagged ? Mask::kNone : Mask::kRagged;
  const Padding another_padding = options.padding == Padding::kCompute ? Padding::kSkip : Padding::kCompute;
  return {{"--batch", !options.batch_sizes.empty(), [=](Options& o) { o.batch_sizes = another_size(o.batch_sizes); },
           "none of the ops examined depends on the batch's size"},
          {"--seq", !options.lengths.empty(), [=](Options& o) { o.lengths = another_size(o.lengths); },
           "none of the ops examined depends on a text's length"},
          {"--mask", options.random.mask != Mask::kNone, [=](Options& o) { o.random.mask = another_mask; },
           "none of the ops examined depends on which tokens are padding"},
          {"--padding", options.padding.has_value(), [=](Options& o) { o.padding = another_padding; },
           "none of the ops examined meets any padding, which --mask ragged adds"},
          {"--loss", options.random.labels && !options.backward, [](Options& o) { o.random.labels = false; },
           "the loss adds none of the ops examined"},
          {"--max-new-tokens", options.generates(), [](Options& o) { o.max_new_tokens.reset(); },
           "generating gives the ops examined no other shapes"},
          {"--fuse", !options.fuse, [](Options& o) { o.fuse = true; }, "none of the ops examined is fused"},
          {"--backward", options.backward, [](Options& o) { o.backward = false; },
           "a training step gives the ops examined no other shapes"},
          {"--dropout", options.dropout, [](Options& o) { o.dropout = false; },
           "the model has no dropout in the ops examined"},
          {"--dtype", std::ranges::count(options.precisions, Precision::kFp32) < std::ssize(options.precisions),
           [](Options& o) { o.precisions = {Precision::kFp32}; },
           device == DeviceKind::kCpu ? "on the CPU it applies to weight matrices, and the ops examined have none"
                                      : "the ops examined are the same as in fp32"}};
}

}  // namespace

void refuse_idle_shape_options(const Options& options, KernelAction action, const std::vector<Op>& kinds,
                               const std::shared_ptr<const Device>& device) {
  const auto shape_keys = [&](Options varied) {
    varied.serves = true;  // The model's notices have been given.
    std::set<std::string> keys;
    for (const ShapeFindings& shape : chosen_shapes(varied, action, kinds, device)) keys.insert(shape_key(shape.op));
    return keys;
  };
  std::set<std::string> as_given;
  for (const auto& [option, is_given, apply, reason] : alternatives_to(options, device->info().kind)) {
    if (!is_given) continue;
    if (as_given.empty()) as_given = shape_keys(options);
    Options varied = options;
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
  std::vector<Op> ops;  // A merged op is weighed against its parts.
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
  if (choice.takes_experimental && !any_row([](const Op&, const Kernel& row) { return row.is_experimental; }))
    fail("--kernels experimental has no effect here: the ops examined have no experimental variant. Leave it out.");
  if (choice.family != KernelChoice::Family::kAuto &&
      !any_row([](const Op&, const Kernel& row) { return row.origin == Origin::kLibrary; }))
    fail("--kernels {} has no effect here: no library has a variant of the ops examined. Leave it out.",
         choice.family == KernelChoice::Family::kOwn ? "own" : "library");
}

}  // namespace floorline
