#include "engine/runtime/beam_record.h"

namespace floorline {

BeamRecord::BeamRecord(int prompts, int beams, int most_steps) : rows_(prompts * beams), best_(prompts) {
  links_.reserve(int64_t{rows_} * most_steps);
}

void BeamRecord::add_step(const Operand& tokens, const Operand& parents, const Operand& verdicts) {
  const auto step = static_cast<int>(links_.size() / rows_);
  for (int row = 0; row < rows_; ++row) links_.push_back({parents.index(row), tokens.index(row)});
  for (int prompt = 0; prompt < verdicts.rows; ++prompt)
    if (const int32_t* verdict = verdicts.row<int32_t>(prompt); verdict[BeamStep::kBestParent] >= 0)
      best_[prompt] = {step, {verdict[BeamStep::kBestParent], verdict[BeamStep::kBestToken]}};
}

Ids BeamRecord::best_text(int prompt) const {
  auto [step, link] = best_[prompt];
  Ids text(step + 1);
  for (; step >= 0; --step) {
    text[step] = link.token;
    if (step > 0) link = links_[int64_t{step - 1} * rows_ + link.parent];
  }
  return text;
}

}  // namespace floorline
