#include "kernels/beam_step/beam_step.h"

#include "base/error.h"
#include "kernels/contract/definitions.h"
#include "kernels/logit_rules/logit_rules.h"

namespace floorline {

int64_t BeamStep::flops(const PairCounter&) const { return 0; }

Bytes BeamStep::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm BeamStep::shape_form() { return {"BATCHxBEAMSxWIDTH", "sample", {"1x4x50264"}}; }

BeamStep BeamStep::from_shape(const ParsedShape& text) {
  const int batch = text.sizes[0], beams = text.sizes[1], width = text.sizes[2];
  if (beams > BeamSettings::kMostBeams || width < 2)
    fail("expected at most {} beams, and a width of at least 2", BeamSettings::kMostBeams);
  const Operand each = ParsedShape::indices(int64_t{batch} * beams);
  const Operand state = ParsedShape::fp32(batch, search_width(beams));
  return {.scores = ParsedShape::fp32(each.rows, width),
          .search = state,
          .lengths = ParsedShape::indices(batch, TextLengths::kColumns),
          .seeds = ParsedShape::indices(batch),
          .end_tokens = ParsedShape::indices(1),
          .tokens = each,
          .positions = each,
          .parents = each,
          .verdicts = ParsedShape::indices(batch, kVerdictColumns),
          .next = state,
          .settings = {.beams = beams, .candidates = 2 * beams, .draws = text.has("sample")}};
}

std::string BeamStep::shape_text() const {
  return sizes_text({prompts(), settings.beams, scores.width}) + word_if(settings.draws, "sample");
}

// Searches a few steps on, with nothing finished.
Fills BeamStep::seeded_inputs(Random& random) const {
  constexpr int kStepsTaken = 3, kMostLength = 20, kSeeds = 1 << 20;
  const auto searching = [&](int, int column) {
    if (column < kSums) return column == kSteps ? kStepsTaken : 0;
    return column < kSums + settings.beams ? -kStepsTaken : static_cast<int>(kUnused);
  };
  return {{&scores, {.high = 0}},
          {&search, Fill::each(search, searching)},
          {&lengths, seeded_text_lengths(lengths, 1, kMostLength, random)},
          {&seeds, Fill::indices_below(kSeeds, seeds, random)},
          {&end_tokens, Fill::row_numbers(end_tokens)}};
}

// All is exact but the length penalty's power.
RelativeError BeamStep::error_bound() const { return {2 * kFp32Rounding}; }

}  // namespace floorline
