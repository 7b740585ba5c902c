// Preloaded into floorline, this hides each library that has HIDDEN_LIBRARY in its name, unless its path has
// SHOWN_FOLDER in it.

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

extern "C" void* hiding_dlopen(const char* file, int flags) __asm__("dlopen");

void* hiding_dlopen(const char* file, int flags) {
  static const auto real = reinterpret_cast<void* (*)(const char*, int)>(dlsym(RTLD_NEXT, "dlopen"));
  const auto names = [&](const char* variable) {
    const char* part = std::getenv(variable);
    return file && part && std::strstr(file, part);
  };
  return names("HIDDEN_LIBRARY") && !names("SHOWN_FOLDER") ? nullptr : real(file, flags);
}
