#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <string_view>

#include "base/error.h"

// An entry in a library's table of stand-ins, held to the real function's signature.
#define STAND_IN(real, ...) {#real, reinterpret_cast<void*>(static_cast<decltype(&(real))>(__VA_ARGS__))}

namespace floorline::emulator {

using StandIns = std::map<std::string_view, void*>;

inline void* find_stand_in(const StandIns& functions, const char* symbol) {
  const auto found = functions.find(symbol);
  return found == functions.end() ? nullptr : found->second;
}

// For a stand-in's own calls to the runtime.
inline void require_success(cudaError_t status) {
  if (status != cudaSuccess) fail("{}", cudaGetErrorString(status));
}

}  // namespace floorline::emulator
