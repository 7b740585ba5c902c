#pragma once

#include <span>

#include "bench/request/request.h"

// An option that has no effect on any of a request's work is an error, since its result would pass for what was asked.
// These are the checks that need the device or the models. Those that need neither are in complete().

namespace floorline {

void check_effects_on(const DeviceInfo& device, const Request& request);
void check_effects_on(std::span<const Network* const> networks, const Request& request);
void check_effects_of(const KernelChoice& choice, const DeviceInfo& device, const Request& request);
void check_batch_is_filled(int64_t rows, const InputChoice& input);  // `rows` is the most that any batch has.

using OpVariants = std::vector<std::pair<std::string_view, std::string_view>>;  // An op's name, and its variant's.
OpVariants plugged_variants(const Catalog& catalog, DeviceKind device);

// Which of the variants that --kernels names have had no step to run so far.
class VariantUse {
 public:
  explicit VariantUse(const KernelChoice& choice);

  void add(const Model& model, const std::vector<Op>& steps);
  void add(const Runner& runner);  // The plans of the batch that it has loaded.

  std::vector<std::string> unused() const;  // Each as "OP=NAME".
  std::string why_unused() const;           // Of the first of those, with the remedy. Empty if there is none.
  void check() const;                       // Throws that.

 private:
  struct Unused {
    std::string variant;
    bool is_fused_away = false;
    std::string need;  // If a step has its op, and a shape that it leaves to others.
  };

  std::map<std::string, Unused, std::less<>> unused_;  // By op.
};

// For run, whose batches come one by one. A file's last batch may be short, and any batch may be the one to use a
// variant.
class BatchEffects {
 public:
  BatchEffects(const Model& model, const InputChoice& input) : input_(input), variants_(model.options().kernels) {}

  void check(const Runner& loaded, bool is_last);

 private:
  const InputChoice& input_;
  VariantUse variants_;
  int most_rows_ = 0;
};

}  // namespace floorline
