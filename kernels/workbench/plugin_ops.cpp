// Our ops may change from one release to the next, and a plugin's may not. These copy the first into the second.

#include "kernels/workbench/plugin_ops.h"

#include <floorline/plugin.h>

#include "base/error.h"
#include "kernels/cpu/threads.h"
#include "kernels/workbench/plugin_call.h"

namespace floorline {
namespace {

plugin::Matrix published(const Operand& operand) {
  const plugin::Type type = operand.dtype == DType::kF32    ? plugin::Type::kF32
                            : operand.dtype == DType::kF16  ? plugin::Type::kF16
                            : operand.dtype == DType::kBF16 ? plugin::Type::kBF16
                                                            : plugin::Type::kI32;
  return {operand.data, type, operand.rows, operand.width, operand.stride};
}

plugin::Function published(Function function) {
  switch (function) {
    case Function::kGeluErf: return plugin::Function::kGeluErf;
    case Function::kGeluTanh: return plugin::Function::kGeluTanh;
    case Function::kRelu: return plugin::Function::kRelu;
    case Function::kSilu: return plugin::Function::kSilu;
    case Function::kTanh: return plugin::Function::kTanh;
    case Function::kIdentity: break;
  }
  return plugin::Function::kIdentity;
}

plugin::Linear published(const Linear& op) {
  return {published(op.x), published(op.weight),   published(op.bias), published(op.residual),
          published(op.y), published(op.function), op.allow_tf32};
}

plugin::Attention published(const Attention& op) {
  return {published(op.q),
          published(op.k),
          published(op.v),
          published(op.starts),
          published(op.visible),
          published(op.y),
          op.heads,
          op.longest,
          op.scale,
          op.causal};
}

plugin::LayerNorm published(const LayerNorm& op) {
  return {published(op.x),    published(op.residual), published(op.gamma),
          published(op.beta), published(op.y),        op.epsilon};
}

plugin::Activation published(const Activation& op) {
  return {published(op.x), published(op.bias), published(op.y), published(op.function)};
}

plugin::Softmax published(const Softmax& op) { return {published(op.x), published(op.y), op.log}; }

plugin::Conv published(const Conv& op) {
  return {published(op.x),   published(op.weight),   published(op.bias), published(op.y),
          op.input.channels, op.input.height,        op.input.width,     op.side,
          op.padding,        published(op.function), op.allow_tf32};
}

plugin::RmsNorm published(const RmsNorm& op) {
  return {published(op.x), published(op.gamma), published(op.y), op.epsilon};
}

plugin::RotaryAngles published(const RotaryAngles& op) {
  return {published(op.positions), published(op.frequencies), published(op.y), op.scale};
}

plugin::Rotary published(const Rotary& op) {
  return {published(op.x), published(op.cos_sin), published(op.gamma), published(op.y), op.epsilon};
}

plugin::Multiply published(const Multiply& op) { return {published(op.a), published(op.b), published(op.y)}; }

plugin::GatedLinear published(const GatedLinear& op) {
  return {published(op.x), published(op.weight),   published(op.bias),
          published(op.y), published(op.function), op.allow_tf32};
}

plugin::RmsLinear published(const RmsLinear& op) { return {published(op.norm), published(op.linear)}; }
plugin::RmsGatedLinear published(const RmsGatedLinear& op) { return {published(op.norm), published(op.linear)}; }

plugin::Context published(const LaunchContext& context) {
  const DeviceInfo& device = context.device;
  return {context.stream,         context.workspace, device.threads, device.compute_capability,
          device.multiprocessors, cpu::run_tasks};
}

template <typename Typed>
Kernel adapt(const void* erased) {
  const auto variant = *static_cast<const plugin::Variant<decltype(published(Typed{}))>*>(erased);
  const std::string_view name = variant.name ? variant.name : "";
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != name.npos)
    fail("a variant's name: expected lower-case letters, digits and _, found \"{}\"", name);
  if (!variant.launch) fail("variant \"{}\" has no launch function", name);

  const auto call = [name](auto function, const Op& op, const LaunchContext& context) {
    const PluginCall running(name);
    try {
      return function(published(std::get<Typed>(op)), published(context));
    } catch (const std::exception& error) {
      fail("the plugin's \"{}\" failed: {}", name, error.what());
    }
  };
  return {.name = name,
          .origin = Origin::kPlugin,
          .supports =
              [=](const Op& op, const DeviceInfo& device) {
                if (const auto* attention = std::get_if<Attention>(&op);
                    attention && !is_plain_self_attention(*attention))
                  return is_plain_self_attention(*attention);
                const char* need = variant.needs ? call(variant.needs, op, {device}) : nullptr;
                return need ? needs(need) : supported();
              },
          .workspace_bytes =
              [=](const Op& op, const DeviceInfo& device) {
                return variant.workspace_bytes ? call(variant.workspace_bytes, op, {device}) : 0;
              },
          .prepare = [](const Op&, const DeviceInfo&) { return nullptr; },
          .launch = [=](const Op& op, const LaunchContext& context) { call(variant.launch, op, context); }};
}

template <typename... Ops>
std::optional<Kernel> adapt_as_one_of(std::string_view op, const void* variant) {
  std::optional<Kernel> kernel;
  ((op == Ops::kName ? void(kernel = adapt<Ops>(variant)) : void()), ...);
  return kernel;
}

}  // namespace

Kernel adapt_plugin_variant(std::string_view op, const void* variant) {
  if (const std::optional<Kernel> kernel =
          adapt_as_one_of<Activation, Attention, Conv, GatedLinear, LayerNorm, Linear, Multiply, RmsGatedLinear,
                          RmsLinear, RmsNorm, Rotary, RotaryAngles, Softmax>(op, variant))
    return *kernel;
  fail("op \"{}\" takes no plugins", op);
}

}  // namespace floorline
