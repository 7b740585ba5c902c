// Every variant of every op, on both devices and in every type, against the float64 reference.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/kernels/op_test.h"
#include "tests/kernels/shapes.h"

namespace floorline::test {
namespace {

using EveryVariant = OpTest;
INSTANTIATE_TEST_SUITE_P(, EveryVariant, kBothDevices, device_name);

using enum Function;
constexpr Function kFunctions[] = {kIdentity, kGeluErf, kGeluTanh, kRelu, kSilu, kTanh};

// What a case does to an input's seeded values, which lie between -2 and 2.
struct Spread {
  double scale = 1;
  double offset = 0;

  void apply(const Operand& operand) const {
    transform(operand, [&](int, int, double value) { return value * scale + offset; });
  }
};

// The two GELUs are farthest apart here, by a thousand times what fp32 may be off.
constexpr Spread kWhereGelusDiffer{.scale = 0.05, .offset = -2.7};

struct Size {
  int rows;
  int width;
};

constexpr Size kElementwiseSizes[] = {{1, 1}, {3, 2}, {5, 77}, {131, 24}, {2, 3072}};

TEST_P(EveryVariant, OfActivation) {
  for (const DType dtype : activation_types()) {
    for (const Function function : kFunctions) {
      SCOPED_TRACE(name_of(function));
      const auto check = [&](Size size, bool bias, Spread spread) {
        const Operand x = matrix(dtype, size.rows, size.width);
        check_variants(Activation{x, matrix_if(bias, dtype, 1, size.width), x, function},
                       [&](const Op& op) { spread.apply(std::get<Activation>(op).x); });
      };
      for (const Size size : kElementwiseSizes) check(size, true, {.scale = 3});
      check({4, 40}, false, kWhereGelusDiffer);
      check({4, 40}, false, {.scale = 1e-3});
      check({4, 40}, false, {.scale = 60});
      check({4, 40}, false, {.scale = 2e4});
    }
  }
}

// The GPU's are fitted polynomials or approximate instructions, with peaks of error that seeded values could miss.
TEST_P(EveryVariant, OfActivationAlongItsWholeCurve) {
  const Operand x = matrix(DType::kF32, 1, 1 << 14);
  for (const Function function : {kGeluErf, kGeluTanh, kSilu}) {
    SCOPED_TRACE(name_of(function));
    check_variants(Activation{x, {}, x, function}, [](const Op& op) {
      transform(std::get<Activation>(op).x, [](int, int column, double) { return column / 1024.0 - 8; });
    });
  }
}

TEST_P(EveryVariant, OfAdd) {
  for (const DType dtype : activation_types()) {
    for (const auto [rows, width] : kElementwiseSizes) {
      const Operand y = matrix(dtype, rows, width);
      check_variants(Add{y, y, y});
    }
  }
}

TEST_P(EveryVariant, OfAddWithMoreRowsThanTheGridsYHolds) {
  const Operand tall = matrix(DType::kF32, 8 * 65535 + 1, 1);
  check_variants(Add{tall, tall, tall});
}

TEST_P(EveryVariant, OfGather) {
  for (const DType dtype : activation_types())
    for (const auto [rows, width] : kElementwiseSizes)
      check_variants(Gather{matrix(dtype, 9, width), indices(rows), matrix(dtype, rows, width)});
}

struct NormCase {
  const char* name;
  int rows;
  int width;
  int terms;  // How many rows are summed.
  Spread spread;
  float epsilon = 1e-12F;
};

constexpr NormCase kNormCases[] = {
    {"one value", 2, 1, 1, {}, 1e-5F},
    {"one pack", 1, 8, 2},
    {"odd width", 5, 77, 2},
    {"partial last block", 13, 128, 3},
    {"TinyBERT", 3, 312, 2},
    {"MiniLM", 3, 384, 1},
    {"BERT", 6, 768, 3},
    {"BERT large", 2, 1024, 2},
    {"wider than a warp holds", 2, 1601, 3},
    {"large offset", 3, 768, 1, {.offset = 500}},
    {"large offset in a short row", 3, 40, 2, {.offset = 500}},
    {"squares beyond fp16", 3, 256, 2, {.scale = 1e4}},
    {"variance near epsilon", 3, 64, 1, {.scale = 0.003}, 1e-5F},
    {"zero variance", 3, 312, 1, {.scale = 0, .offset = 2}, 1e-5F},
    {"all zeros", 3, 312, 1, {.scale = 0}},
};

TEST_P(EveryVariant, OfLayerNorm) {
  for (const NormCase& c : kNormCases) {
    SCOPED_TRACE(c.name);
    for (const DType dtype : activation_types()) {
      const Operand x = matrix(dtype, c.rows, c.width);
      const Operand vector = matrix(dtype, 1, c.width);
      check_variants(LayerNorm{x, c.terms > 1 ? x : Operand{}, vector, vector, x, c.epsilon},
                     [&](const Op& op) { c.spread.apply(std::get<LayerNorm>(op).x); });
    }
  }
}

Embedding embedding_for(const NormCase& c, DType activations, DType tables, bool normalized) {
  constexpr int kEntries[] = {37, 16, 2};
  const Operand vector = matrix_if(normalized, activations, 1, c.width);
  Embedding op{.gamma = vector, .beta = vector, .y = matrix(activations, c.rows, c.width), .epsilon = c.epsilon};
  for (int i = 0; i < c.terms; ++i)
    op.lookups[i] = {indices(c.rows), matrix(tables, kEntries[i], c.width), i % 2 * 2, c.rows % 2 ? 1.5F : 1};
  return op;
}

TEST_P(EveryVariant, OfEmbedding) {
  for (const NormCase& c : kNormCases) {
    SCOPED_TRACE(c.name);
    const auto adjust = [&](const Op& op) { c.spread.apply(std::get<Embedding>(op).lookups[0].table); };
    for (const DType tables : kRealTypes) {
      for (const bool normalized : {true, false}) {
        Embedding op = embedding_for(c, activations_for(tables), tables, normalized);
        check_variants(op, adjust);
        op.lookups[0].table.layout = Layout::kPanels;
        if (on_cpu()) check_variants(op, adjust);
      }
    }
  }
}

std::vector<LinearShape> linear_cases(bool on_cpu) {
  std::vector<LinearShape> cases = {
      {.rows = 1, .depth = 1, .width = 1},
      {.rows = 1, .depth = 768, .width = 2},
      {.rows = 1, .depth = 4104, .width = 37, .residual = true},
      {.rows = 3, .depth = 77, .width = 1003},
      {.rows = 16, .depth = 312, .width = 96, .function = kGeluErf},
      {.rows = 5, .depth = 3072, .width = 40, .residual = true},
      {.rows = 131, .depth = 33, .width = 65, .residual = true},
  };
  for (const Function function : kFunctions) {
    cases.push_back({.rows = 7, .depth = 24, .width = 19, .function = function, .residual = true});
    cases.push_back({.rows = 7, .depth = 24, .width = 19, .function = function, .bias = false});
  }
  for (int rows = 1; rows <= 9; ++rows)  // Decoding steps, and one row more than counts as few.
    cases.push_back({.rows = rows, .depth = 136 * rows, .width = 12 - rows, .residual = rows % 2 == 0});
  cases.push_back({.rows = 2, .depth = 6408, .width = 5, .function = kGeluTanh});
  for (const int width : {70, 300}) cases.push_back({.rows = 19, .depth = 16, .width = width});
  // Across the edges of the largest tile, and deep enough to go round the longest ring of stages.
  cases.push_back({.rows = 131, .depth = 72, .width = 137, .function = kGeluErf, .residual = true});
  cases.push_back({.rows = 33, .depth = 648, .width = 35, .bias = false});
  if (!on_cpu) return cases;

  // The CPU's product has a routine for each height and width of what is left over from its tiles and cache blocks.
  for (int rows = 1; rows <= 20; ++rows)
    cases.push_back({.rows = rows, .depth = 3 * rows - 2, .width = 7 * rows, .residual = rows % 2 == 0});
  for (const int width : {15, 16, 17, 32, 33, 48, 64, 80, 129})
    cases.push_back({.rows = 14, .depth = 64, .width = width, .function = kRelu});
  cases.push_back({.rows = 1, .depth = 771, .width = 345, .function = kGeluTanh, .residual = true});
  cases.push_back({.rows = 1, .depth = 8200, .width = 33, .bias = false});
  for (const int rows : {2, 49}) cases.push_back({.rows = rows, .depth = 2050, .width = 130, .residual = true});
  cases.push_back({.rows = 131, .depth = 3072, .width = 50, .function = kGeluErf, .residual = true});
  cases.push_back({.rows = 300, .depth = 769, .width = 130, .bias = false});
  cases.push_back({.rows = 300, .depth = 20, .width = 1100, .function = kTanh});
  return cases;
}

TEST_P(EveryVariant, OfLinear) {
  for (const LinearShape& shape : linear_cases(on_cpu())) {
    SCOPED_TRACE(name_of(shape.function));
    for (const DType weights : kRealTypes) check_variants(shape.in(activations_for(weights), weights));

    Linear in_tf32 = shape.in(DType::kF32, DType::kF32);
    in_tf32.allow_tf32 = true;
    if (!on_cpu()) check_variants(in_tf32);
  }

  for (const Function function : {kGeluErf, kGeluTanh}) {
    SCOPED_TRACE(name_of(function));
    check_variants(LinearShape{3, 8, 20, function}.in(DType::kF32, DType::kF32), [](const Op& op) {
      Spread{.scale = 0.05}.apply(std::get<Linear>(op).x);
      kWhereGelusDiffer.apply(std::get<Linear>(op).bias);
    });
  }
}

using EveryGpuVariant = OpTest;
INSTANTIATE_TEST_SUITE_P(, EveryGpuVariant, testing::Values(DeviceKind::kCuda), device_name);

TEST_P(EveryGpuVariant, OfLinearInTilesAndSlices) {
  for (const LinearShape& shape : std::initializer_list<LinearShape>{
           {.rows = 1, .depth = 8, .width = 1},
           // More slices than are read at once, and a shallow last one.
           {.rows = 65, .depth = 904, .width = 13, .function = kGeluErf, .residual = true},
           {.rows = 17, .depth = 1800, .width = 21, .function = kGeluErf},
           // Across both edges of the widest tile.
           {.rows = 131, .depth = 136, .width = 261, .bias = false, .residual = true}})
    for (const DType dtype : {DType::kF16, DType::kBF16}) check_variants(shape.in(dtype, dtype));
  for (const Function function : kFunctions)
    check_variants(LinearShape{17, 24, 19, function}.in(DType::kF16, DType::kF16));
}

// A persistent block then takes tile after tile, with fewer steps in each than its ring has stages, or more.
TEST_P(EveryGpuVariant, OfLinearInTilesOnTwoMultiprocessors) {
  DeviceInfo small = device->info();
  small.multiprocessors = 2;
  for (const int depth : {8, 456}) {
    const Op op = LinearShape{.rows = 260, .depth = depth, .width = 200, .residual = true}.in(DType::kF16, DType::kF16);
    ReferenceCheck reference_check(op);
    for (const Kernel& kernel : candidates_in(kernels_for(op, GetParam()), op, small)) {
      if (kernel.name != "wgmma" && (kernel.name != "tensor_core" || kernel.candidate > 0)) continue;
      Kernel crowded = kernel;
      crowded.launch = [&](const Op& bound, const LaunchContext& context) {
        kernel.launch(bound, {.device = small, .stream = context.stream});
      };
      EXPECT_EQ(reference_check.run(crowded, *device).fault, std::nullopt) << kernel.label() << " at depth " << depth;
    }
  }
}

struct AttentionCase {
  const char* name;
  std::vector<int> lengths;
  int heads;
  int head_size;
  bool (*visible)(int position, int length) = [](int position, int) { return position % 5 != 3; };
  bool fused = true;
  int spare_length = 0;  // By which `longest` passes the longest sequence.
  double query_scale = 1;
  bool dense = false;

  Attention in(DType dtype) const {
    const int tokens = std::accumulate(lengths.begin(), lengths.end(), 0);
    const int longest = std::ranges::max(lengths) + spare_length;
    Attention op = AttentionShape{tokens, static_cast<int>(lengths.size()), longest, heads, head_size, fused}.in(dtype);
    op.is_dense = dense;
    return op;
  }

  void fill(const Attention& op) const {
    std::exclusive_scan(lengths.begin(), lengths.end(), op.starts.row<int32_t>(0), 0);
    for (int s = 0; s < op.sequences(); ++s)
      for (int i = 0; i < lengths[s]; ++i)
        *op.visible.row<int32_t>(op.starts.index(s) + i) = dense || visible(i, lengths[s]);
    Spread{.scale = query_scale}.apply(op.q);
    if (op.allow_bf16) transform(op.q, [](int, int, double value) { return nearest_bf16(value); });
  }
};

std::vector<AttentionCase> attention_cases() {
  return {
      {.name = "one token", .lengths = {1}, .heads = 1, .head_size = 8},
      {.name = "a sentence", .lengths = {16}, .heads = 3, .head_size = 64, .dense = true},
      {.name = "a dense batch", .lengths = {21, 21}, .heads = 2, .head_size = 40, .dense = true},
      {.name = "BERT's head, ragged", .lengths = {1, 130, 17, 64}, .heads = 1, .head_size = 64},
      {.name = "around a tile's edge", .lengths = {63, 1, 65, 64, 17}, .heads = 2, .head_size = 32},
      {.name = "four tiles", .lengths = {197}, .heads = 1, .head_size = 64},
      {.name = "shorter than planned", .lengths = {9, 33}, .heads = 2, .head_size = 16, .spare_length = 100},
      {.name = "separate q, k and v", .lengths = {20, 5}, .heads = 3, .head_size = 24, .fused = false},
      {.name = "head between two sizes", .lengths = {35}, .heads = 2, .head_size = 80},
      {.name = "largest tiled head", .lengths = {70}, .heads = 1, .head_size = 128},
      {.name = "TinyBERT's head", .lengths = {37, 6}, .heads = 3, .head_size = 26},
      {.name = "odd head", .lengths = {11, 2}, .heads = 3, .head_size = 7},
      {.name = "head of one", .lengths = {5}, .heads = 2, .head_size = 1},
      {.name = "padding on the left",
       .lengths = {9, 9},
       .heads = 2,
       .head_size = 2,
       .visible = [](int position, int) { return position >= 4; }},
      {.name = "huge head", .lengths = {35}, .heads = 1, .head_size = 520},
      {.name = "scores beyond exp's range", .lengths = {70}, .heads = 1, .head_size = 8, .query_scale = 50},
      {.name = "only the last key visible",
       .lengths = {130, 3},
       .heads = 1,
       .head_size = 40,
       .visible = [](int position, int length) { return position == length - 1; }},
      {.name = "hidden tiles between and after",
       .lengths = {200},
       .heads = 1,
       .head_size = 16,
       .visible = [](int position, int) { return position < 10 || (position >= 140 && position < 150); }},
  };
}

std::vector<Attention> training_attentions(DType dtype) {
  const auto crossed = [&](const AttentionShape& shape, int keys, int longest_keys, float rate) {
    Attention op = shape.in(dtype);
    op.k = op.v = matrix(dtype, keys, op.q.width);
    op.visible = indices(keys);
    op.key_starts = op.starts;
    op.longest_keys = longest_keys;
    op.noise = {rate, 7};
    return op;
  };
  const auto noisy = [&](const AttentionShape& shape, bool causal, float rate) {
    Attention op = shape.in(dtype);
    op.causal = causal;
    op.noise = {rate, 3};
    return op;
  };
  return {crossed({3, 3, 1, 2, 64, false}, 80, 70, 0),   crossed({75, 2, 70, 1, 16, false}, 7, 4, 0.25F),
          crossed({9, 2, 5, 3, 5, false}, 40, 37, 0.1F), noisy({77, 2, 67, 1, 40}, true, 0.1F),
          noisy({12, 2, 7, 2, 72}, false, 0.5F),         noisy({5, 1, 5, 1, 8}, false, 1)};
}

TEST_P(EveryVariant, OfAttention) {
  for (const AttentionCase& c : attention_cases()) {
    SCOPED_TRACE(c.name);
    for (const DType dtype : activation_types()) {
      for (const bool causal : {false, true}) {
        SCOPED_TRACE(causal ? "causal" : "not causal");
        Attention shapes = c.in(dtype);
        shapes.causal = causal;
        const auto fill = [&](const Op& op) { c.fill(std::get<Attention>(op)); };
        check_variants(shapes, fill);
        shapes.allow_bf16 = true;
        if (on_cpu()) check_variants(shapes, fill);
      }
    }
  }
}

TEST_P(EveryVariant, OfAttentionWithDropoutAndOtherKeys) {
  for (const DType dtype : activation_types()) {
    for (Attention op : training_attentions(dtype)) {
      check_variants(op);
      op.allow_bf16 = true;
      if (on_cpu()) check_variants(op);
    }
    check_variants(AttentionShape{9, 1, 9, 1, 8}.in(dtype));  // cuDNN takes none of those.
  }
}

TEST_P(EveryVariant, OfAttentionGradient) {
  for (const DType dtype : activation_types()) {
    const auto gradient_of = [](Attention forward) {
      const Operand dy = std::exchange(forward.y, {});
      return AttentionGradient{forward, dy, forward.q, forward.k, forward.v};
    };
    for (const Attention& op : training_attentions(dtype)) check_variants(gradient_of(op));
    for (const AttentionCase& c : attention_cases()) {
      SCOPED_TRACE(c.name);
      Attention forward = c.in(dtype);
      for (const bool causal : {false, true}) {
        forward.causal = causal;
        check_variants(gradient_of(forward), [&](const Op& op) { c.fill(std::get<AttentionGradient>(op).forward); });
      }
    }
  }
}

struct LogitsCase {
  const char* name;
  int rows;
  int width;
  Spread spread;
};

constexpr LogitsCase kLogitsCases[] = {
    {"one class", 3, 1},
    {"two classes", 1, 2},
    {"odd width", 13, 9, {.scale = 5}},
    {"several packs a lane", 5, 1000},
    {"a vocabulary", 3, 30522, {.scale = 5}},
    {"huge logits", 6, 77, {.scale = 2e4}},
    {"all far above zero", 4, 40, {.scale = 8, .offset = 1000}},
    {"all far below zero", 4, 40, {.scale = 8, .offset = -1000}},
};

TEST_P(EveryVariant, OfSoftmax) {
  for (const DType dtype : activation_types()) {
    const auto softmax = [&](int rows, int width, bool log = false) {
      return Softmax{matrix(dtype, rows, width), matrix(DType::kF32, rows, width), log};
    };
    for (const LogitsCase& c : kLogitsCases) {
      SCOPED_TRACE(c.name);
      for (const bool log : {false, true})
        check_variants(softmax(c.rows, c.width, log), [&](const Op& op) { c.spread.apply(std::get<Softmax>(op).x); });
    }
    check_variants(softmax(2, 70), [](const Op& op) {
      transform(std::get<Softmax>(op).x, [](int, int column, double value) { return column < 40 ? -INFINITY : value; });
    });
  }
}

Loss loss_for(Criterion criterion, DType dtype, int rows, int width) {
  const Operand labels = criterion == Criterion::kCrossEntropy ? indices(rows) : matrix(DType::kF32, rows, width);
  return {matrix(dtype, rows, width), labels, matrix(DType::kF32, 1, 1), criterion};
}

TEST_P(EveryVariant, OfLoss) {
  using enum Criterion;
  for (const DType dtype : activation_types()) {
    for (const Criterion criterion : {kCrossEntropy, kSquaredError, kBinaryCrossEntropy}) {
      for (const LogitsCase& c : kLogitsCases) {
        SCOPED_TRACE(testing::Message() << c.name << ", criterion " << static_cast<int>(criterion));
        check_variants(loss_for(criterion, dtype, c.rows, c.width),
                       [&](const Op& op) { c.spread.apply(std::get<Loss>(op).logits); });
      }
    }
    check_variants(loss_for(kCrossEntropy, dtype, 5, 3), [](const Op& op) {
      transform(std::get<Loss>(op).labels, [](int, int, double) { return Loss::kIgnoredLabel; });
    });
  }
  check_variants(loss_for(kCrossEntropy, DType::kF32, 515, 3));  // More rows than the mean has threads.
}

TEST_P(EveryVariant, OfLossGradient) {
  using enum Criterion;
  const auto gradient_of = [](const Loss& op) { return LossGradient{op.logits, op.labels, op.logits, op.criterion}; };
  for (const DType dtype : activation_types()) {
    for (const Criterion criterion : {kCrossEntropy, kSquaredError, kBinaryCrossEntropy}) {
      for (const LogitsCase& c : kLogitsCases) {
        SCOPED_TRACE(testing::Message() << c.name << ", criterion " << static_cast<int>(criterion));
        check_variants(gradient_of(loss_for(criterion, dtype, c.rows, c.width)),
                       [&](const Op& op) { c.spread.apply(std::get<LossGradient>(op).logits); });
      }
    }
    check_variants(gradient_of(loss_for(kCrossEntropy, dtype, 5, 3)), [](const Op& op) {
      transform(std::get<LossGradient>(op).labels, [](int, int, double) { return Loss::kIgnoredLabel; });
    });
  }
}

TEST_P(EveryVariant, OfActivationGradient) {
  for (const DType dtype : activation_types()) {
    for (const Function function : kFunctions) {
      SCOPED_TRACE(name_of(function));
      for (const Spread spread :
           {Spread{.scale = 3}, kWhereGelusDiffer, Spread{.scale = 0}, Spread{.scale = 60}, Spread{.scale = 2e4}}) {
        const Operand x = matrix(dtype, 9, 77);
        check_variants(ActivationGradient{x, x, x, function},
                       [&](const Op& op) { spread.apply(std::get<ActivationGradient>(op).x); });
      }
    }
  }
}

TEST_P(EveryVariant, OfLayerNormGradient) {
  const auto check = [&](const NormCase& c, DType dtype) {
    SCOPED_TRACE(c.name);
    const Operand x = matrix(dtype, c.rows, c.width), sums = matrix(DType::kF32, 1, c.width);
    check_variants(LayerNormGradient{x, x, c.terms == 2 ? x : Operand{}, matrix(dtype, 1, c.width),
                                     c.terms == 3 ? x : Operand{}, x, sums, sums, c.epsilon},
                   [&](const Op& op) { c.spread.apply(std::get<LayerNormGradient>(op).x); });
  };
  for (const DType dtype : activation_types()) {
    for (NormCase c : kNormCases) {
      if (c.spread.scale == 0) c.epsilon = 1e-5F;  // Or dx would be a million, which fp16 cannot hold.
      check(c, dtype);
    }
    check({"several parts", 150, 20, 2}, dtype);
    check({"several rows for a warp", 2051, 8, 2}, dtype);
  }
}

}  // namespace
}  // namespace floorline::test
