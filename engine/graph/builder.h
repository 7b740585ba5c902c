#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/graph/graph.h"
#include "kernels/contract/sizes.h"

namespace floorline {

// A place in a graph under construction, named as the PyTorch module is. The name finds the module's weights, labels
// its timing and its NVTX range, and matches it with PyTorch's.
class Scope {
 public:
  Scope(Graph& graph, const WeightSource& weights) : graph_(&graph), weights_(&weights) {}

  Scope operator/(std::string_view child) const;
  Scope operator/(int child) const { return *this / std::to_string(child); }

  // The same scope, with what is built in it grouped under a name. That renames nothing.
  Scope in_range(std::string range) const;

  const std::string& name() const { return name_; }
  Graph& graph() const { return *graph_; }
  const WeightSource& weights() const { return *weights_; }

  Value indices(Input input, std::optional<Rows> rows = {}) const;  // By default, one for each token.
  Value images(const Image& image) const;

  // The module's own parameter: (scope / "dense").parameter("bias", {768}).
  Parameter parameter(std::string_view leaf, Shape shape, float typical_value = 0) const;
  bool has(const Parameter& parameter) const { return weights_->has(parameter); }

  // Both throw if the checkpoint lacks it or has another shape. The first is for a weight that needs rearranging.
  Weight checked(Parameter parameter) const;
  Value weight(Parameter parameter) const { return graph_->add_weight(checked(std::move(parameter))); }

  // Appends an op, giving it a new tensor for its result.
  template <typename Typed>
  Value emit(const Typed& op) const {
    return emit(op, op.output_size());
  }

  // A module returns its last op's result, unless it is told otherwise afterwards.
  void returns(Value value) const;

  void output(std::string name, Value value, std::optional<int> column = {}) const;

 private:
  Value emit(Op op, const OutputSize& size) const;

  Graph* graph_;
  const WeightSource* weights_;
  std::string name_;
  std::string range_;
};

// How the tokens of a batch form sequences.
struct Sequences {
  explicit Sequences(const Scope& scope, bool of_decoder = false)
      : starts(scope.indices({.feed = Feed::kStarts, .of_decoder = of_decoder}, Rows::kSequenceBounds)),
        visible(scope.indices({.feed = Feed::kVisible, .of_decoder = of_decoder})) {}

  Value starts;
  Value visible;
};

struct AttentionOptions {
  int heads = 1;
  bool causal = false;
  std::optional<float> scale;  // By default, 1 / sqrt(head size).
  float dropout = 0;
  std::optional<Sequences> keys;  // If they are other tokens than the queries.
  int window = 0;                 // How many tokens a causal query sees, if not all.
};

struct EmbeddingOptions {
  int offset = 0;  // Added to each id.
  float scale = 1;
  std::optional<int> padding_id;  // Its entry is not trained.
};

struct ConvOptions {
  int filters = 0;
  int side = 1;
  int padding = 0;
};

// Those with parameters read them from their scope, under PyTorch's names and in its shapes.

Value embedding(const Scope& scope, Value ids, Value table, const EmbeddingOptions& options = {});
Value linear(const Scope& scope, Value x, int width, bool has_bias = true);  // Flattens an image as PyTorch does.
Value linear(const Scope& scope, Value x, Value weight, Value bias);
Value layer_norm(const Scope& scope, Value x, float epsilon);
Value rms_norm(const Scope& scope, Value x, float epsilon, std::optional<int> head_size = {});
Value rotary_angles(const Scope& scope, const std::vector<float>& frequencies, float scale);  // Of each token.
Value rotary(const Scope& scope, Value x, Value cos_sin);
Value attention(const Scope& scope, Value q, Value k, Value v, const Sequences& sequences,
                const AttentionOptions& options);
Value columns(const Scope& scope, Value x, int first, int width);  // For attention, or an output.
Value one_of_each_sequence(const Scope& scope, Value x, Input tokens = {Feed::kFirstTokens});
Value pool(const Scope& scope, Value x, const std::vector<Pooling>& modes);
Value normalize(const Scope& scope, Value x);

Value conv(const Scope& scope, Value x, const ConvOptions& options);
Value batch_norm(const Scope& scope, Value x, float epsilon = 1e-5F);
Value max_pool(const Scope& scope, Value x, int side);

Value activation(const Scope& scope, Value x, Function function);
Value shift(const Scope& scope, Value x, Value bias);    // Adds it to each row.
Value dropout(const Scope& scope, Value x, float rate);  // Plans leave it out, unless they are asked for it.
Value add(const Scope& scope, Value a, Value b);
Value multiply(const Scope& scope, Value a, Value b);
Value softmax(const Scope& scope, Value x);
Value log_softmax(const Scope& scope, Value x);
Value loss(const Scope& scope, Value logits, Criterion criterion, Feed labels = Feed::kLabels);
Value span_loss(const Scope& scope, Value logits);

}  // namespace floorline
