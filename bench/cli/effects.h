#pragma once

#include <span>

#include "bench/cli/options.h"
#include "bench/measure/variant_use.h"

namespace floorline {

// An option that has no effect on any of a command's work is an error, since its result would pass for what was asked.
// These are the checks that need the device or the models. Those that need neither are in effective_options.cpp.

void check_effects_on(const DeviceInfo& device, const Options& options);
void check_effects_on(std::span<const Network* const> networks, const Options& options);
void check_effects_of(const KernelChoice& choice, const DeviceInfo& device, const Options& options);

// The last two checks above, for a command with one model.
void check_effects_on(const Model& model, const Options& options);

// `rows` is the most that any of the command's batches has.
void check_batch_is_filled(int64_t rows, const Options& options);

// For run, whose batches come one by one. A file's last batch may be short, and any batch may be the one to use a
// variant.
class BatchEffects {
 public:
  BatchEffects(const Model& model, const Options& options) : options_(options), variants_(model.options().kernels) {}

  void check(const Runner& loaded, bool is_last);

 private:
  const Options& options_;
  VariantUse variants_;
  int most_rows_ = 0;
};

}  // namespace floorline
