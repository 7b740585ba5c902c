#pragma once

#include "kernels/choose/draw.h"
#include "kernels/contract/declarations.h"
#include "kernels/logit_rules/text_lengths.h"

namespace floorline {

// When a prompt's search ends, once it has as many finished texts as beams.
enum class EarlyStopping {
  kWhenUnlikely,  // When the best beam, at its present length, would not beat the worst of them.
  kAtOnce,
  kWhenCertain,  // When it could not at any length.
};

struct BeamSettings {
  static constexpr int kMostBeams = 64;
  static constexpr int kMostCandidates = 1024;

  int beams = 1;
  int candidates = 2;         // That a step looks at: at least `beams`, and at most beams * width.
  double length_penalty = 1;  // A finished text's score is its sum over this power of its count of new tokens.
  EarlyStopping early_stopping = EarlyStopping::kWhenUnlikely;
  bool draws = false;  // Candidates are drawn without replacement, in place of the best being taken.

  bool operator==(const BeamSettings&) const = default;
};

// One step of transformers' beam search, for each prompt by itself. A candidate is a beam with one more token, and its
// sum is the beam's plus that token's score, in fp32. Of equals the first by beam and token is better, and NaN counts
// as -infinity. Those among the first `beams` candidates that end a text are finished, and the best of the others are
// the next beams. A search that is over stands still, and its beams are their own parents.
//
// Row r is beam r / prompts of prompt r % prompts, so the first beams lie together.
struct BeamStep {
  static constexpr std::string_view kName = "beam_step";
  static constexpr float kUnused = -1e9F;  // The sum or score where there is no beam or finished text.

  // The columns of a search are these, then each beam's sum, then the finished texts' scores, the best first.
  enum SearchColumn { kSteps, kHasEnded, kSums };

  // Those of a verdict. If this step has finished the best text so far, it is that row's text before the step, and that
  // token. Otherwise both are -1.
  enum VerdictColumn { kIsOver, kBestParent, kBestToken, kVerdictColumns };

  Operand scores;      // [rows, width], fp32. While all beams are alike, one row for each prompt will do.
  Operand search;      // [prompts, search_width(beams)], fp32
  Operand lengths;     // [prompts, TextLengths::kColumns]
  Operand seeds;       // [prompts, 1]
  Operand end_tokens;  // [any, 1], optional
  Operand tokens;      // [rows, 1]
  Operand positions;   // [rows, 1]: of those tokens, or of the last that is read once a text is as long as it can be
  Operand parents;     // [rows, 1]: the rows that they continue
  Operand verdicts;    // [prompts, kVerdictColumns]
  Operand next;        // The search after this step. It may be `search`.
  BeamSettings settings;

  static constexpr int search_width(int beams) { return kSums + 2 * beams; }
  constexpr int prompts() const { return search.rows; }

  // In (0, 1). With -log(-log(share)) added to each sum, the best candidates are a draw.
  constexpr float share_for(int prompt, int step, int candidate) const {
    const auto seed_of_step = static_cast<int32_t>(draw(seeds.index(prompt), step) * 0x1p24F);
    return draw(seed_of_step, candidate) * (1 - 0x1p-24F);
  }

  auto inputs() { return std::array{&scores, &search, &lengths, &seeds, &end_tokens}; }
  auto outputs() { return std::array{&tokens, &positions, &parents, &verdicts, &next}; }

  int64_t flops(const PairCounter& pairs) const;
  Bytes bytes(const PairCounter& pairs) const;

  static ShapeForm shape_form();
  static BeamStep from_shape(const ParsedShape& text);
  std::string shape_text() const;
  Fills seeded_inputs(Random& random) const;
  RelativeError error_bound() const;

  static Variants<BeamStep> cpu_variants();
  static Variants<BeamStep> cuda_variants();
};

std::vector<std::vector<double>> reference(const BeamStep& op);  // For each output.

}  // namespace floorline
