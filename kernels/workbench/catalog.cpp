#include "kernels/workbench/catalog.h"

#include <dlfcn.h>
#include <floorline/plugin.h>

#include <algorithm>

#include "base/error.h"
#include "kernels/workbench/plugin_call.h"
#include "kernels/workbench/plugin_ops.h"

namespace floorline {
namespace {

std::string_view where_it_runs(plugin::Target target) {
  if (target == plugin::Target::kCpu) return "the CPU (--device cpu)";
  return target == plugin::Target::kGpu ? "a GPU (floorline --device cuda)"
                                        : "the emulator (floorline-emulated --device cuda)";
}

void check_target(plugin::Target target, const DeviceInfo& device) {
  const plugin::Target here = device.kind == DeviceKind::kCpu ? plugin::Target::kCpu
                              : device.emulated               ? plugin::Target::kEmulator
                                                              : plugin::Target::kGpu;
  if (target != here) fail("it was built for {}, and this run is on {}", where_it_runs(target), where_it_runs(here));
}

const plugin::Manifest& open_plugin(const std::filesystem::path& file, const DeviceInfo& device) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) fail("there is no such file");
  if (file.extension() == ".cu" || file.extension() == ".cpp")
    fail("expected a library, found its source. Build it with floorline_add_plugin, as docs/plugins.md shows");
  // The name is the only sign, since such a library does not load without the emulator.
  if (file.filename().string().ends_with("-emulated.so")) check_target(plugin::Target::kEmulator, device);

  void* const library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW);
  if (!library) fail("it does not load: {}. Build it again, against this floorline", dlerror());
  const auto entry = reinterpret_cast<const plugin::Manifest* (*)()>(dlsym(library, "floorline_plugin"));
  if (!entry) fail("it is a library, but no plugin: its source lacks FLOORLINE_PLUGIN");
  const plugin::Manifest& manifest = *entry();
  if (manifest.version != plugin::kVersion)
    fail("expected version {} of floorline/plugin.h, found {}. Build it again, against this floorline",
         plugin::kVersion, manifest.version);
  check_target(manifest.target, device);
  return manifest;
}

}  // namespace

void Catalog::load_plugin(const std::filesystem::path& file, const DeviceInfo& device,
                          const std::function<void(const std::string&)>& warn) {
  try {
    const PluginCall call(file.native());
    const plugin::Manifest& manifest = open_plugin(file, device);
    using Add = std::function<void(const char*, const void*)>;
    Add add_here = [&](const char* op, const void* variant) { add(op, variant, device.kind); };
    const size_t before = plugged_.size();
    manifest.fill(
        {&add_here, [](void* host, const char* op, const void* variant) { (*static_cast<Add*>(host))(op, variant); }});
    if (plugged_.size() == before) fail("it adds no variant to the registry");

    std::error_code absent;  // If so, its time is the earliest.
    if (std::filesystem::last_write_time(manifest.source, absent) > std::filesystem::last_write_time(file))
      warn(fmt::format("plugin {} is out of date: {} has changed since it was built", file.string(), manifest.source));
  } catch (const std::exception& error) {
    fail("plugin {}: {}.", file.string(), error.what());
  }
}

void Catalog::add(std::string_view op, const void* variant, DeviceKind device) {
  const Kernel kernel = adapt_plugin_variant(op, variant);
  if (std::ranges::count(table_for(*op_named(op), device), kernel.name, &Kernel::name) > 0)
    fail("{} has a variant \"{}\" already. Choose another name", op, kernel.name);
  plugged_.emplace(op, kernel);
}

std::vector<Kernel> Catalog::table_for(const Op& op, DeviceKind device) const {
  std::vector<Kernel> table = kernels_for(op, device);
  for (auto [row, end] = plugged_.equal_range(name_of(op)); row != end; ++row)
    table.insert(table.end() - 1, row->second);
  return table;
}

}  // namespace floorline
