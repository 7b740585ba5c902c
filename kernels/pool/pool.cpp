#include "kernels/pool/pool.h"

#include "kernels/contract/definitions.h"

namespace floorline {

// y's width is what says how many of the modes are in use.
OutputSize Pool::output_size() const { return {.rows = OutputSize::Rows::kOnePerSequence, .width = y.width}; }

int64_t Pool::flops(const PairCounter&) const { return 0; }

Bytes Pool::bytes(const PairCounter&) const {
  Pool used = *this;
  if (mode_count() == 1 && (modes[0] == Pooling::kFirst || modes[0] == Pooling::kLast)) used.x.rows = y.rows;
  return whole_operands(used);
}

ShapeForm Pool::shape_form() {
  return {"BATCHxSEQxWIDTH", "cls max mean mean_sqrt_len_tokens weightedmean lasttoken", {"32x128x384+mean"}};
}

Pool Pool::from_shape(const ParsedShape& text) {
  const int sequences = text.sizes[0];
  Pool op{.x = text.rows(int64_t{sequences} * text.sizes[1], text.sizes[2]),
          .starts = ParsedShape::indices(sequences + 1)};
  int count = 0;
  for (const auto& [name, mode] : kPoolingNames)
    if (text.has(name)) op.modes[count++] = mode;
  if (count == 0) op.modes[count++] = Pooling::kMean;
  op.ranks = ParsedShape::indices(op.x.rows);
  op.y = text.rows(sequences, int64_t{count} * op.x.width);
  return op;
}

std::string Pool::shape_text() const {
  std::string text = sizes_text({y.rows, ceil_div(x.rows, y.rows), x.width});
  for (const Pooling mode : std::span(modes).first(mode_count())) text += word_if(true, name_in(kPoolingNames, mode));
  return text;
}

// A token in five is left out.
Fills Pool::seeded_inputs(Random& random) const {
  const std::vector<int> firsts = ragged_starts(x.rows, y.rows, 2 * x.rows / y.rows, random);
  std::vector<int> places;
  for (int s = 0; s < y.rows; ++s) {
    const int length = firsts[s + 1] - firsts[s], kept = random.below(length);
    for (int i = 0; i < length; ++i) places.push_back(i == kept || random.below(5) > 0 ? i + 1 : 0);
  }
  return {{&starts, {.values = firsts}}, {&ranks, {.values = places}}};
}

// Only the division by the root of the length can leave more than the largest value.
ElementError Pool::error_bound() const {
  return [this, largest = largest_magnitude(x)](int row, int column, double) {
    const int length = starts.index(row + 1) - starts.index(row);
    const Pooling mode = modes[column / x.width];
    if (mode == Pooling::kFirst || mode == Pooling::kLast || mode == Pooling::kMax) return 0.0;
    return sum_error(length) * largest * (mode == Pooling::kMeanSqrtLength ? std::sqrt(length) : 1);
  };
}

}  // namespace floorline
