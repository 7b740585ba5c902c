#include "kernels/logit_rules/logit_rules.h"

#include <algorithm>

#include "kernels/contract/definitions.h"

namespace floorline {

int64_t LogitRules::flops(const PairCounter&) const { return 0; }

Bytes LogitRules::bytes(const PairCounter&) const { return whole_operands(*this); }

ShapeForm LogitRules::shape_form() { return {"ROWSxWIDTHxCONTEXT", "", {"4x50264x128"}}; }

// The rules that checkpoints use most.
LogitRules LogitRules::from_shape(const ParsedShape& text) {
  const int rows = text.sizes[0], width = text.sizes[1];
  const Operand tokens = ParsedShape::indices(rows, text.sizes[2]);
  return {.logits = text.rows(rows, width),
          .texts = tokens,
          .positions = ParsedShape::indices(rows),
          .prompts = tokens,
          .lengths = ParsedShape::indices(rows, TextLengths::kColumns),
          .end_tokens = ParsedShape::indices(1),
          .y = ParsedShape::fp32(rows, width),
          .settings = {.repetition_penalty = 1.2F, .ngram = 3}};
}

std::string LogitRules::shape_text() const { return sizes_text({y.rows, y.width, texts.width}); }

// All tokens are among the first few, so that runs of them come again.
Fills LogitRules::seeded_inputs(Random& random) const {
  const int kinds = std::min(y.width, 5);
  Fills fills{{&positions, Fill::indices_below(texts.width, positions, random)},
              {&lengths, seeded_text_lengths(lengths, prompts.width, texts.width + 2, random)},
              {&end_tokens, Fill::row_numbers(end_tokens)}};
  for (const Operand* tokens : {&texts, &prompts, &forced_last, &suppressed, &suppressed_first})
    fills[tokens] = Fill::each(*tokens, [&](int, int) { return random.below(kinds); });
  for (const Operand* phrases : {&biased, &banned})
    fills[phrases] = Fill::each(*phrases, [&](int row, int column) {
      if (column == phrases->width - 1) return static_cast<int>(int64_t{row} * kinds / phrases->rows);
      return column < row % phrases->width ? kNoToken : random.below(kinds);
    });
  return fills;
}

ElementError LogitRules::error_bound() const { return formula_error; }

Fill seeded_text_lengths(const Operand& lengths, int prompt, int most, Random& random) {
  Fill fill;
  for (int row = 0; row < lengths.rows; ++row)
    fill.values.insert(fill.values.end(), {row == 0 ? prompt : 1 + random.below(prompt), 1, most / 2, most, most});
  return fill;
}

}  // namespace floorline
