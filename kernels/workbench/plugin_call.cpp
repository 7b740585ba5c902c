#include "kernels/workbench/plugin_call.h"

#include <atomic>

namespace floorline {
namespace {

std::atomic<const PluginCall*> outermost_call = nullptr;
PluginCall::Observer call_observer;

}  // namespace

PluginCall::PluginCall(std::string_view plugin) : plugin_(plugin) {
  const PluginCall* none = nullptr;
  is_outermost_ = !plugin.empty() && outermost_call.compare_exchange_strong(none, this);
  if (is_outermost_ && call_observer) call_observer(plugin);
}

PluginCall::PluginCall(const Kernel& kernel) : PluginCall(kernel.origin == Origin::kPlugin ? kernel.name : "") {}

PluginCall::~PluginCall() {
  if (!is_outermost_) return;
  if (call_observer) call_observer({});
  outermost_call = nullptr;
}

std::string_view PluginCall::running() {
  const PluginCall* const call = outermost_call;
  return call ? call->plugin_ : std::string_view();
}

void PluginCall::observe(Observer observer) { call_observer = std::move(observer); }

}  // namespace floorline
