#include "kernels/workbench/scrutiny.h"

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
class Scrutiny {
 public:
  Scrutiny(const Op& shapes, const Kernel& kernel, const Device& device, bool overlaps)
      : shapes_(shapes), kernel_(kernel), device_(device), overlaps_(overlaps) {}

  Verdict before_use() {
    move_to({.activations = 1, .weights = 1});
    if (!passes()) return verdict_;
    try {
      for (int64_t left = repeats_for(shapes_, device_.info()); left > 0; --left) trial().run(overlaps_);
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

    // The last are those that every other kernel is judged on.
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
  Trial& trial() { return trials_.back(); }

  const SeededOp& draw_anew(Draw draw) {
    referee_.emplace(shapes_, Referee::Adjust(), draw);
    return referee_->seeded_for(kernel_.weight_layout);
  }

  // The earlier trials keep their memory, or the allocator would hand the same addresses back.
  void move_to(Draw draw) { trials_.emplace_back(draw_anew(draw), kernel_, device_); }
  void refill_with(Draw draw) { trial().load(draw_anew(draw)); }

  bool passes() {
    verdict_ = referee_->judge(trial(), overlaps_);
    return !verdict_.fault;
  }

  // Whatever the output holds. NaN alone would not tell: a kernel that reads the workspace's writes the very same bits.
  bool writes_nothing() {
    trial().poison_outputs();
    if (!referee_->judge(trial(), overlaps_).has_wrong_value) return false;
    trial().spoil_outputs();
    return referee_->judge(trial(), overlaps_).has_wrong_value && trial().outputs_are_spoilt();
  }

  bool passes_on_the_same_operands() {
    trial().poison_outputs();
    if (!passes()) {
      const bool is_idle = verdict_.has_wrong_value && writes_nothing();
      blame(is_idle ? "it skips work when its inputs are unchanged" : "its answer changes from call to call",
            "called again on the same operands");
      return false;
    }
    trial().spoil_one_element();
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
  bool overlaps_;
  std::optional<Referee> referee_;  // Of the last trial's operands.
  std::deque<Trial> trials_;
  Verdict verdict_;
};

}  // namespace

Verdict scrutinize(const Op& shapes, const Kernel& kernel, const Device& device, bool overlaps) {
  return Scrutiny(shapes, kernel, device, overlaps).before_use();
}

std::optional<std::string> find_fault_after_use(const Op& shapes, const Kernel& kernel, const Device& device,
                                                bool overlaps) {
  return Scrutiny(shapes, kernel, device, overlaps).after_use().fault;
}

}  // namespace floorline
