#include "kernels/workbench/seeded_op.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace floorline {
namespace {

using Random = std::minstd_rand;

// The standard distributions differ from one library to the next.
int below(int limit, Random& random) { return static_cast<int>(random() % limit); }
double between(double low, double high, Random& random) { return low + (high - low) * random() / Random::max(); }

// Small seeds would all start with nearly the same number.
Random random_for(uint32_t draw) { return Random(1 + draw * 0x9E3779B1U); }

// What an input is filled with, where that is not the usual.
struct Recipe {
  enum class Kind { kActivation, kVector, kMatrix };

  Kind kind = Kind::kActivation;
  double low = -SeededOp::kSeededRange;
  double high = SeededOp::kSeededRange;
  int first_column = 0;
  bool has_spare_rows = false;
  std::vector<int> indices;
};

using Recipes = std::map<const Operand*, Recipe>;

Recipe weight_vector() { return {.kind = Recipe::Kind::kVector}; }

Recipe variances() { return {.kind = Recipe::Kind::kVector, .low = 0.5}; }

// Of a product that sums this many terms.
Recipe factor(int depth, Recipe::Kind kind = Recipe::Kind::kActivation) {
  const double range = SeededOp::kSeededRange / std::sqrt(depth);
  return {.kind = kind, .low = -range, .high = range};
}

Recipe indices_below(int limit, const Operand& operand, Random& random) {
  Recipe recipe{.indices = std::vector<int>(operand.rows, limit - 1)};
  for (int i = 1; i < operand.rows; ++i) recipe.indices[i] = below(limit, random);
  return recipe;
}

template <typename ValueAt>
Recipe table_of(const Operand& operand, const ValueAt& value_at) {
  Recipe recipe;
  for (int row = 0; row < operand.rows; ++row)
    for (int column = 0; column < operand.width; ++column) recipe.indices.push_back(value_at(row, column));
  return recipe;
}

int any_beam_beside(int row, int rows, int beams, Random& random) {
  const int prompts = rows / beams;
  return below(beams, random) * prompts + row % prompts;
}

Recipes recipes_for(const Activation& op, Random&) { return {{&op.bias, weight_vector()}}; }
template <typename Typed>
Recipes recipes_for(const Typed&, Random&) {
  return {};
}

Recipes recipes_for(const Gather& op, Random& random) {
  return {{&op.indices, indices_below(op.x.rows, op.indices, random)}};
}

Recipes recipes_for(const LayerNorm& op, Random&) {
  return {{&op.gamma, weight_vector()}, {&op.beta, weight_vector()}};
}

Recipes recipes_for(const Embedding& op, Random& random) {
  Recipes recipes{{&op.gamma, weight_vector()}, {&op.beta, weight_vector()}};
  for (const Embedding::Lookup& lookup : op.lookups) {
    recipes[&lookup.ids] = indices_below(lookup.table.rows - lookup.offset, lookup.ids, random);
    recipes[&lookup.table] = {.kind = Recipe::Kind::kMatrix};
  }
  return recipes;
}

Recipes recipes_for_product(const Operand& weight, const Operand& bias) {
  return {{&weight, factor(weight.width, Recipe::Kind::kMatrix)}, {&bias, weight_vector()}};
}

Recipes recipes_for(const Linear& op, Random&) { return recipes_for_product(op.weight, op.bias); }
Recipes recipes_for(const Conv& op, Random&) { return recipes_for_product(op.weight, op.bias); }

Recipes recipes_for(const BatchNorm& op, Random&) {
  return {{&op.gamma, weight_vector()},
          {&op.beta, weight_vector()},
          {&op.mean, weight_vector()},
          {&op.variance, variances()}};
}

Recipes recipes_for_loss(Criterion criterion, const Operand& logits, const Operand& labels, Random& random) {
  if (criterion != Criterion::kCrossEntropy) return {{&labels, {.low = 0, .high = 1}}};
  Recipe classes = indices_below(logits.width, labels, random);
  for (int row = 1; row < labels.rows; row += 3) classes.indices[row] = Loss::kIgnoredLabel;
  return {{&labels, classes}};
}

Recipes recipes_for(const Loss& op, Random& random) {
  return recipes_for_loss(op.criterion, op.logits, op.labels, random);
}

// The first sequence is as long as it can be, and the others take what the tokens allow.
std::vector<int> ragged_starts(int tokens, int sequences, int longest, Random& random) {
  std::vector<int> starts{0};
  for (int later = sequences - 1; later >= 0; --later) {
    const int left = tokens - starts.back();
    const int most = std::clamp(left - later, 0, longest);
    const int least = std::min<int64_t>(most, std::max<int64_t>(1, left - int64_t{later} * longest));
    starts.push_back(starts.back() + (starts.size() == 1 ? most : least + below(most - least + 1, random)));
  }
  return starts;
}

// Where there is room for q, k and v side by side, k and v get the second and third run of columns.
Recipes keys_and_values(const Operand& k, const Operand& v) {
  const auto run_of_columns = [](const Operand& view, int place) {
    return Recipe{.first_column = view.stride >= 3 * view.width ? place * view.width : 0};
  };
  return {{&k, run_of_columns(k, 1)}, {&v, run_of_columns(v, 2)}};
}

// A key in five is hidden, unless the batch is dense.
Recipes recipes_for(const Attention& op, Random& random) {
  Recipes recipes = op.key_starts ? Recipes() : keys_and_values(op.k, op.v);
  std::vector<int> starts = recipes[&op.starts].indices = ragged_starts(op.q.rows, op.sequences(), op.longest, random);
  if (op.key_starts)
    starts = recipes[&op.key_starts].indices = ragged_starts(op.k.rows, op.sequences(), op.longest_keys, random);
  std::vector<int>& visible = recipes[&op.visible].indices = std::vector<int>(op.k.rows);
  for (int& flag : visible) flag = op.is_dense || below(5, random) > 0;
  for (int s = 0; s < op.sequences(); ++s)
    if (const int length = starts[s + 1] - starts[s]; length > 0) visible[starts[s] + below(length, random)] = 1;
  return recipes;
}

// A token in five is left out.
Recipes recipes_for(const Pool& op, Random& random) {
  const std::vector<int> starts = ragged_starts(op.x.rows, op.y.rows, 2 * op.x.rows / op.y.rows, random);
  std::vector<int> ranks;
  for (int s = 0; s < op.y.rows; ++s) {
    const int length = starts[s + 1] - starts[s], kept = below(length, random);
    for (int i = 0; i < length; ++i) ranks.push_back(i == kept || below(5, random) > 0 ? i + 1 : 0);
  }
  return {{&op.starts, {.indices = starts}}, {&op.ranks, {.indices = ranks}}};
}

Recipes recipes_for(const CacheWrite& op, Random& random) {
  Recipes recipes = keys_and_values(op.k, op.v);
  recipes[&op.starts].indices = ragged_starts(op.k.rows, op.sequences(), op.longest, random);
  return recipes;
}

// A cache is sized for a run's last step, to the next power of two at most. So the first sequence fills it, and the
// others are past its middle.
Recipes recipes_for(const CachedAttention& op, Random& random) {
  Recipes recipes = keys_and_values(op.k, op.v);
  const int middle = op.shape.context / 2;
  recipes[&op.positions] = indices_below(op.shape.context - middle, op.positions, random);
  for (int& position : recipes[&op.positions].indices) position = op.owners ? op.shape.context - 1 : position + middle;
  recipes[&op.owners] = table_of(op.owners, [&](int row, int column) {
    return column == op.shape.context - 1 ? row : any_beam_beside(row, op.y.rows, op.beams, random);
  });
  return recipes;
}

// Texts that are far from their ends. The first has `prompt` tokens in its prompt.
Recipe text_lengths(const Operand& lengths, int prompt, int most, Random& random) {
  Recipe recipe;
  for (int row = 0; row < lengths.rows; ++row)
    recipe.indices.insert(recipe.indices.end(),
                          {row == 0 ? prompt : 1 + below(prompt, random), 1, most / 2, most, most});
  return recipe;
}

// All tokens are among the first few, so that runs of them come again.
Recipes recipes_for(const LogitRules& op, Random& random) {
  const int kinds = std::min(op.y.width, 5);
  Recipes recipes{{&op.positions, indices_below(op.texts.width, op.positions, random)},
                  {&op.lengths, text_lengths(op.lengths, op.prompts.width, op.texts.width + 2, random)},
                  {&op.end_tokens, table_of(op.end_tokens, [](int row, int) { return row; })}};
  for (const Operand* tokens : {&op.texts, &op.prompts, &op.forced_last, &op.suppressed, &op.suppressed_first})
    recipes[tokens] = table_of(*tokens, [&](int, int) { return below(kinds, random); });
  for (const Operand* phrases : {&op.biased, &op.banned})
    recipes[phrases] = table_of(*phrases, [&](int row, int column) {
      if (column == phrases->width - 1) return static_cast<int>(int64_t{row} * kinds / phrases->rows);
      return column < row % phrases->width ? LogitRules::kNoToken : below(kinds, random);
    });
  return recipes;
}

// Searches a few steps on, with nothing finished.
Recipes recipes_for(const BeamStep& op, Random& random) {
  constexpr int kSteps = 3, kMostLength = 20, kSeeds = 1 << 20;
  const auto search = [&](int, int column) {
    if (column < BeamStep::kSums) return column == BeamStep::kSteps ? kSteps : 0;
    return column < BeamStep::kSums + op.settings.beams ? -kSteps : static_cast<int>(BeamStep::kUnused);
  };
  return {{&op.scores, {.high = 0}},
          {&op.search, table_of(op.search, search)},
          {&op.lengths, text_lengths(op.lengths, 1, kMostLength, random)},
          {&op.seeds, indices_below(kSeeds, op.seeds, random)},
          {&op.end_tokens, table_of(op.end_tokens, [](int row, int) { return row; })}};
}

Recipes recipes_for(const Extend& op, Random& random) {
  constexpr int kLimit = 1 << 20;
  return {{&op.x, table_of(op.x, [&](int, int) { return below(kLimit, random); })},
          {&op.parents,
           table_of(op.parents, [&](int row, int) { return any_beam_beside(row, op.y.rows, op.beams, random); })},
          {&op.values, indices_below(kLimit, op.values, random)},
          {&op.positions, indices_below(op.y.width, op.positions, random)}};
}

Recipes recipes_for(const Choose& op, Random& random) {
  constexpr int kLimit = 1 << 20;
  return {{&op.seeds, indices_below(kLimit, op.seeds, random)},
          {&op.positions, indices_below(kLimit, op.positions, random)}};
}

// A sequence in three has a spare token after its last, and some labels are ignored.
Recipes recipes_for(const Spans& spans, Random& random) {
  const int sequences = spans.labels.rows;
  const std::vector<int> starts =
      ragged_starts(spans.logits.rows, sequences, spans.logits.rows / sequences + 1, random);
  Recipes recipes{{&spans.starts, {.indices = starts}}};
  for (int s = 0; s < sequences; ++s) {
    const int length = std::max(1, starts[s + 1] - starts[s] - (s % 3 == 2));
    recipes[&spans.last_tokens].indices.push_back(starts[s] + length - 1);
    for (int end = 0; end < Spans::kEnds; ++end)
      recipes[&spans.labels].indices.push_back(s % 4 == 1 + end ? Loss::kIgnoredLabel : below(length, random));
  }
  return recipes;
}

Recipes recipes_for(const SpanLoss& op, Random& random) { return recipes_for(op.spans, random); }
Recipes recipes_for(const SpanLossGradient& op, Random& random) { return recipes_for(op.spans, random); }
Recipes recipes_for(const AttentionGradient& op, Random& random) { return recipes_for(op.forward, random); }
Recipes recipes_for(const LayerNormGradient& op, Random&) { return {{&op.gamma, weight_vector()}}; }
Recipes recipes_for(const LinearInputGradient& op, Random&) {
  return {{&op.weight, factor(op.weight.rows, Recipe::Kind::kMatrix)}};
}
Recipes recipes_for(const LinearWeightGradient& op, Random&) {
  return {{&op.dy, factor(op.dy.rows)}, {&op.addend, {.has_spare_rows = true}}};
}
Recipes recipes_for(const SoftmaxGradient& op, Random&) {
  return {{&op.y, op.log ? Recipe{.high = 0} : Recipe{.low = 0, .high = 1}}};
}

Recipes recipes_for(const LossGradient& op, Random& random) {
  return recipes_for_loss(op.criterion, op.logits, op.labels, random);
}

Recipes recipes_for(const BatchNormGradient& op, Random&) {
  return {{&op.gamma, weight_vector()}, {&op.mean, weight_vector()}, {&op.variance, variances()}};
}

Recipes recipes_for(const ScatterAdd& op, Random& random) {
  return {{&op.indices, indices_below(op.y.rows - op.offset, op.indices, random)}};
}

// An odd count, so that no tile size is a multiple of it.
int distinct_rows(const Operand& operand, int64_t block_elements) {
  if (operand.dtype == DType::kI32) return operand.rows;
  return std::min<int64_t>(operand.rows, std::max<int64_t>(block_elements / operand.stride, 2) | 1);
}

SeededOp::Input make_input(Operand& operand, const Recipe& recipe, int64_t block_elements, Random& random) {
  const size_t row_bytes = operand.stride * size_of(operand.dtype);
  const int period = distinct_rows(operand, block_elements);
  const bool pads_rows = recipe.kind == Recipe::Kind::kMatrix || recipe.has_spare_rows;
  const int padded_rows = pads_rows ? round_up(operand.rows, kRowMultiple) : operand.rows;
  const bool repeats = period < operand.rows && operand.layout == Layout::kRows;

  SeededOp::Input input{.is_weight = recipe.kind != Recipe::Kind::kActivation,
                        .period = period,
                        .offset = recipe.first_column * size_of(operand.dtype),
                        .value_bytes = (repeats ? operand.rows : padded_rows) * row_bytes,
                        .bytes = padded_rows * row_bytes};
  input.block.assign(repeats ? period * row_bytes : input.bytes, input.is_weight ? std::byte{0} : kPoison);
  operand.data = input.block.data() + input.offset;

  for (int row = 0; row < period; ++row) {
    for (int column = 0; column < operand.width; ++column) {
      const double value = recipe.indices.empty() ? between(recipe.low, recipe.high, random)
                                                  : recipe.indices[row * operand.width + column];
      for (int copy = row; copy < (repeats ? period : operand.rows); copy += period)
        set_value(operand, copy, column, value);
    }
  }
  return input;
}

// An element that is in no obvious sample, and among the first rows, which the referee may repeat.
void nudge(const Operand& operand, const Recipe& recipe) {
  const int row = std::min(2 * operand.rows / 3, 11), column = 2 * operand.width / 3;
  const bool is_high = value_at(operand, row, column) > (recipe.low + recipe.high) / 2;
  set_value(operand, row, column, is_high ? recipe.low : recipe.high);
}

}  // namespace

SeededOp::SeededOp(const Op& shapes, Layout weight_layout, int64_t block_elements, Draw draw) : op_(shapes) {
  Random random = random_for(2 * draw.activations), for_weights = random_for(2 * draw.weights + 1);
  Recipes recipes;
  for_each_part(op_, [&](auto& part) {
    if constexpr (requires { part.weight; }) part.weight.layout = weight_layout;
    part.outputs().front()->data = nullptr;
    recipes.merge(recipes_for(part, random));
  });
  for (Operand* operand : floorline::inputs(op_)) {
    const bool is_drawn_apart = draw != Draw{} && recipes[operand].kind != Recipe::Kind::kActivation;
    inputs_.push_back(make_input(*operand, recipes[operand], block_elements, is_drawn_apart ? for_weights : random));
    if (draw.is_nudged && operand->dtype != DType::kI32) nudge(*operand, recipes[operand]);
  }
}

size_t output_bytes(const Op& op, const Operand& output) {
  const int rows = std::holds_alternative<LinearWeightGradient>(op) ? round_up(output.rows, kRowMultiple) : output.rows;
  return size_of(output.dtype) * rows * output.stride;
}

void upload(const SeededOp::Input& input, std::byte* to, Stream& stream, size_t most_bytes) {
  const size_t bytes = std::min(input.bytes, most_bytes), value_bytes = std::min(input.value_bytes, bytes);
  for (size_t done = 0; done < value_bytes; done += input.block.size())
    stream.upload(to + done, input.block.data(), std::min(input.block.size(), value_bytes - done));
  if (bytes > value_bytes) stream.fill(to + value_bytes, std::byte{0}, bytes - value_bytes);
}

Op with_only_weights_bound(Op bound, const SeededOp& seeded) {
  const std::vector<Operand*> all = operands(bound);
  for (size_t i = 0; i < all.size(); ++i)
    if (i >= seeded.inputs().size() || !seeded.inputs()[i].is_weight) all[i]->data = nullptr;
  return bound;
}

void set_value(const Operand& operand, int64_t row, int64_t column, double value) {
  const int64_t offset = operand.offset(row, column);
  if (operand.dtype == DType::kI32) {
    static_cast<int32_t*>(operand.data)[offset] = static_cast<int32_t>(value);
  } else {
    const auto real = static_cast<float>(value);
    convert_from_float(operand.dtype, &real, static_cast<std::byte*>(operand.data) + offset * size_of(operand.dtype),
                       1);
  }
}

}  // namespace floorline
