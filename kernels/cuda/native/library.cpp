#include "kernels/cuda/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

#include "base/environment_variables.h"

namespace floorline::cuda {
namespace {

namespace fs = std::filesystem;

// Nothing, for a folder that is missing or unreadable.
std::vector<fs::path> children(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

// The module path of the Python that we run in or under, which the package puts there.
std::vector<fs::path> module_path() {
  std::istringstream list(first_set({"FLOORLINE_SITE_PACKAGES"}));
  std::vector<fs::path> folders;
  for (std::string folder; std::getline(list, folder, ':');)
    if (!folder.empty()) folders.emplace_back(folder);
  return folders;
}

// Where else pip may have put PyTorch. scripts/run makes the environment beside the program.
std::vector<fs::path> usual_site_packages() {
  std::vector<fs::path> prefixes;
  for (const char* variable : {"VIRTUAL_ENV", "FLOORLINE_VENV", "CONDA_PREFIX"})
    if (const fs::path prefix = first_path({variable}); !prefix.empty()) prefixes.push_back(prefix);
  std::error_code ignored;
  if (const fs::path program = fs::read_symlink("/proc/self/exe", ignored); !program.empty())
    prefixes.push_back(program.parent_path() / "venv");
  if (const fs::path home = first_path({"HOME"}); !home.empty()) prefixes.push_back(home / ".local");
  prefixes.emplace_back("/usr/local");

  std::vector<fs::path> folders;
  for (const fs::path& prefix : prefixes)
    for (const fs::path& python : children(prefix / "lib"))
      if (python.filename().string().starts_with("python3"))
        folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
  return folders;
}

// In Python, pip's come first. The loader gives a later `import torch` whatever copy is loaded, and its cuBLAS works
// only with the cuBLASLt that it came with.
std::vector<fs::path> candidates(const fs::path& file) {
  std::vector<fs::path> paths;
  const auto add_wheels = [&](const std::vector<fs::path>& site_packages) {
    for (const fs::path& packages : site_packages)
      for (const fs::path& wheel : children(packages / "nvidia")) paths.push_back(wheel / "lib" / file);
  };
  add_wheels(module_path());
  paths.push_back(FLOORLINE_TOOLKIT_LIBRARIES / file);
  for (const char* toolkit : std::array<const char*, 2>{FLOORLINE_TOOLKIT_ROOT, std::getenv("CUDA_HOME")})
    for (const char* folder : {"lib64", "extras/CUPTI/lib64"})
      if (toolkit) paths.push_back(fs::path(toolkit) / folder / file);
  paths.push_back(file);  // A bare name has the loader search LD_LIBRARY_PATH and the system's folders.
  add_wheels(usual_site_packages());
  return paths;
}

// Left to itself, a library would take its parts from LD_LIBRARY_PATH first, whatever their version.
bool load_parts(void* library, std::span<const std::string_view> parts) {
  if (parts.empty()) return true;
  std::array<char, PATH_MAX> origin{};
  if (dlinfo(library, RTLD_DI_ORIGIN, origin.data()) != 0) return false;
  const fs::path folder = origin.data();
  std::error_code ignored;
  return std::ranges::all_of(parts, [&](std::string_view part) { return fs::exists(folder / part, ignored); }) &&
         std::ranges::all_of(parts, [&](std::string_view part) { return dlopen((folder / part).c_str(), RTLD_NOW); });
}

// A copy that is loaded already comes first, so that a process shared with PyTorch holds only one.
void* load(const fs::path& file, std::span<const std::string_view> parts) {
  if (void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD))
    return load_parts(library, parts) ? library : nullptr;
  for (const fs::path& path : candidates(file)) {
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (!library) continue;
    if (load_parts(library, parts)) return library;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace

bool is_emulated() { return false; }

SymbolLookup open_library(std::string_view file, std::span<const std::string_view> parts) {
  void* library = load(file, parts);
  if (!library) return {};
  return [library](const char* symbol) { return dlsym(library, symbol); };
}

}  // namespace floorline::cuda
