// A task is one prompt. It sweeps its beams' scores once, with the best candidates so far in a heap.

#include <algorithm>
#include <functional>
#include <span>

#include "kernels/beam_step/prompt_search.h"
#include "kernels/cpu/threads.h"

namespace floorline {
namespace {

void step_with_heap(const BeamStep& op, const LaunchContext& context) {
  cpu::parallel_for(context.device.threads, op.prompts(), [&](int prompt, int) {
    std::array<BeamKey, BeamSettings::kMostCandidates> keys{};
    const std::span best = std::span(keys).first(op.settings.candidates);
    const PromptSearch<OneThread> search(op, prompt);
    for (int beam = 0; beam < op.settings.beams; ++beam) {
      const auto key_of = search.keys_of(beam);
      for (int token = 0; token < op.scores.width; ++token) {
        const BeamKey key = key_of(token);
        if (key < best.front()) continue;
        std::ranges::pop_heap(best, std::greater());
        best.back() = key;
        std::ranges::push_heap(best, std::greater());
      }
    }
    std::ranges::sort_heap(best, std::greater());
    std::array<BeamCandidate, BeamSettings::kMostCandidates> candidates{};
    search.advance(best.data(), candidates.data());
  });
}

}  // namespace

Variants<BeamStep> BeamStep::cpu_variants() {
  static constexpr Variant<BeamStep> kTable[] = {{.name = "heap", .launch = step_with_heap}};
  return kTable;
}

}  // namespace floorline
