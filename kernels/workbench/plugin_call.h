#pragma once

#include <functional>
#include <string_view>

#include "kernels/registry/kernel.h"

namespace floorline {

// Marks the time in which a plugin's code runs or is waited for, so that a crash, an exit or a hang can be laid to it.
class PluginCall {
 public:
  using Observer = std::function<void(std::string_view plugin)>;

  explicit PluginCall(std::string_view plugin);  // A variant's name, or a library's. It must outlive the call.
  explicit PluginCall(const Kernel& kernel);     // Marks nothing if that is floorline's own.
  PluginCall(const PluginCall&) = delete;
  PluginCall& operator=(const PluginCall&) = delete;
  ~PluginCall();

  static std::string_view running();  // Empty between calls. A signal handler may ask.

  // It is told the name as each outermost call starts, and an empty one as that ends.
  static void observe(Observer observer);

 private:
  std::string_view plugin_;
  bool is_outermost_ = false;
};

}  // namespace floorline
