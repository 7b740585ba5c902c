#pragma once

namespace floorline::emulator {

// The stand-in for the cuBLASLt function of that name, or null.
void* find_cublas_lt_function(const char* symbol);

// How many products so far have had a matrix whose columns are not whole 16-byte units. The library takes those, but
// not to its fast kernels.
int slow_products();

}  // namespace floorline::emulator
