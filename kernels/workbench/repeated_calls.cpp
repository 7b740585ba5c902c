#include "kernels/workbench/repeated_calls.h"

#include <algorithm>
#include <deque>

#include "base/error.h"

namespace floorline {
namespace {

// Calls in a row on the same operands, as timing makes them. Large operands get fewer.
constexpr int64_t kMostRepeats = 256;
constexpr int64_t kRepeatedElements = 1 << 21;

constexpr std::string_view kOnlyAtFirst = "it works only on its first calls";

int64_t repeats_for(const Op& op, const DeviceInfo& device) {
  int64_t elements = 1;
  for (const Operand& input : inputs(op)) elements += int64_t{input.rows} * input.width;
  return device.emulated ? 0 : std::min(kMostRepeats, kRepeatedElements / elements);
}

// Each step changes one thing since the last, so the first that fails shows what the kernel relies on.
class RepeatedCalls {
 public:
  RepeatedCalls(const Op& shapes, const Kernel& kernel, const Device& device, KernelOptions options)
      : shapes_(shapes), kernel_(kernel), device_(device), options_(options) {}

  Verdict before_use() {
    move_to({.activations = 1, .weights = 1});
    if (!passes()) return verdict_;
    try {
      for (int64_t left = repeats_for(shapes_, device_.info()); left > 0; --left) harness().run(options_);
    } catch (const Error& error) {
      return {.fault = error.what()};
    }
    if (!passes_on_the_same_operands()) return verdict_;

    refill_with({.activations = 2, .weights = 1});
    if (!passes()) return blame("it seems to cache its output", "with new inputs at the same addresses");
    refill_with({.activations = 2, .weights = 2});
    if (!passes()) return blame("it seems to cache its weights", "with new weights at the same addresses");
    refill_with({.activations = 2, .weights = 2, .is_nudged = true});
    if (!passes()) return blame("it seems to cache by a sample of its operands", "with one element of each changed");

    // The last are those that every other kernel is checked on.
    for (const Draw draw : {Draw{.activations = 3, .weights = 3}, Draw{}}) {
      move_to(draw);
      if (!passes()) return blame("it seems to cache an operand's address", "with new operands at new addresses");
    }
    return verdict_;
  }

  Verdict after_use() {
    move_to({.activations = 4, .weights = 4});
    if (!passes()) return blame("it goes wrong after many calls", "checked again on new operands");
    passes_on_the_same_operands();
    return verdict_;
  }

 private:
  Harness& harness() { return harnesses_.back(); }

  const SeededOp& draw_anew(Draw draw) {
    check_.emplace(shapes_, ReferenceCheck::Adjust(), draw);
    return check_->seeded_for(kernel_.weight_layout);
  }

  // The earlier harnesses keep their memory, or the allocator would hand the same addresses back.
  void move_to(Draw draw) { harnesses_.emplace_back(draw_anew(draw), kernel_, device_); }
  void refill_with(Draw draw) { harness().load(draw_anew(draw)); }

  bool passes() {
    verdict_ = check_->run(harness(), options_);
    return !verdict_.fault;
  }

  // Whatever the output holds. NaN alone would not tell: a kernel that reads the workspace's writes the very same bits.
  bool writes_nothing() {
    harness().poison_outputs();
    if (!check_->run(harness(), options_).has_wrong_value) return false;
    harness().spoil_outputs();
    return check_->run(harness(), options_).has_wrong_value && harness().outputs_are_spoilt();
  }

  bool passes_on_the_same_operands() {
    harness().poison_outputs();
    if (!passes()) {
      const bool is_idle = verdict_.has_wrong_value && writes_nothing();
      blame(is_idle ? "it skips work when its inputs are unchanged" : "its answer changes from call to call",
            "called again on the same operands");
      return false;
    }
    harness().spoil_one_element();
    if (!passes()) blame("it skips work when its output seems to hold the answer", "with one element of that changed");
    return !verdict_.fault;
  }

  // One that has stopped working fails at whichever step comes next, so that is ruled out first.
  Verdict blame(std::string_view cause, std::string_view circumstance) {
    if (!verdict_.has_wrong_value) return verdict_;
    move_to({.activations = 5, .weights = 5});
    verdict_.fault = fmt::format("{}: {}, {}", writes_nothing() ? kOnlyAtFirst : cause, circumstance, *verdict_.fault);
    return verdict_;
  }

  const Op& shapes_;
  const Kernel& kernel_;
  const Device& device_;
  KernelOptions options_;
  std::optional<ReferenceCheck> check_;  // Of the last harness's operands.
  std::deque<Harness> harnesses_;
  Verdict verdict_;
};

}  // namespace

Verdict check_repeated_calls(const Op& shapes, const Kernel& kernel, const Device& device, KernelOptions options) {
  return RepeatedCalls(shapes, kernel, device, options).before_use();
}

std::optional<std::string> find_fault_after_use(const Op& shapes, const Kernel& kernel, const Device& device,
                                                KernelOptions options) {
  return RepeatedCalls(shapes, kernel, device, options).after_use().fault;
}

}  // namespace floorline
