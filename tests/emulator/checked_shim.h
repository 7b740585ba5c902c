#pragma once

// shim.h for a plugin, which FloorlinePlugin.cmake compiles so that it calls the functions here before each access to
// memory. They have AddressSanitizer's names, but none of its runtime is used.

#include "tests/emulator/access_checks.h"
#include "tests/emulator/shim.h"

namespace floorline::emulator {

inline const bool kChecksAccesses = (start_checking_accesses(), true);

}  // namespace floorline::emulator

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the compiler and the linker name these.

#define FL_HOOK extern "C" __attribute__((used, visibility("hidden"), no_sanitize("kernel-address"))) inline
#define FL_ACCESS_HOOKS(bytes)                                                                                     \
  FL_HOOK void __asan_load##bytes##_noabort(void* from) { floorline::emulator::check_access(from, bytes, false); } \
  FL_HOOK void __asan_store##bytes##_noabort(void* to) { floorline::emulator::check_access(to, bytes, true); }

FL_ACCESS_HOOKS(1)
FL_ACCESS_HOOKS(2)
FL_ACCESS_HOOKS(4)
FL_ACCESS_HOOKS(8)
FL_ACCESS_HOOKS(16)
FL_HOOK void __asan_loadN_noabort(void* from, long bytes) { floorline::emulator::check_access(from, bytes, false); }
FL_HOOK void __asan_storeN_noabort(void* to, long bytes) { floorline::emulator::check_access(to, bytes, true); }
FL_HOOK void __asan_handle_no_return() {}
FL_HOOK void __asan_before_dynamic_init(const void*) {}
FL_HOOK void __asan_after_dynamic_init() {}

extern "C" void* __real_memcpy(void* to, const void* from, size_t bytes);

FL_HOOK void* __wrap_memcpy(void* to, const void* from, size_t bytes) {
  floorline::emulator::check_access(from, bytes, false);
  floorline::emulator::check_access(to, bytes, true);
  return __real_memcpy(to, from, bytes);
}

#undef FL_ACCESS_HOOKS
#undef FL_HOOK

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
