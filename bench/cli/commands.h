#pragma once

#include "base/error.h"
#include "bench/cli/options.h"

namespace floorline {

// A check that has neither passed nor failed.
struct Inconclusive : Error {
  using Error::Error;
};

void run_command(const Options& options);
void tokenize_command(const Options& options);
void profile_command(const Options& options);
void bench_command(const Options& options);
void compare_command(const Options& options);
void merge_command(const Options& options);
void report_command(const Options& options);
void diff_command(const Options& options);
void kernels_command(const Options& options, KernelAction action);
void info_command(const Options& options);

}  // namespace floorline
