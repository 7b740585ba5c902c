#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "weights/weight_source.h"

namespace floorline {

// A constant that an op reads: a checkpoint's parameter as it is, or something made from parameters.
struct Weight {
  // Fills the span with the values from the given one on.
  using Reader = std::function<void(int64_t first, std::span<float> values)>;

  std::string name;  // Weights with the same name have the same values, and are packed once.
  Shape shape;       // [rows, width] or [width].
  // One that rearranges its values holds them all, for as long as its reader lives. Threads may share a reader.
  std::function<Reader(const WeightSource&)> open;
  // The way back: takes values that are arranged as its own, such as its gradient, and gives each parameter its part.
  // Null where it is more than a rearrangement.
  std::function<void(std::span<const float>, TensorMap&)> to_parameters;
  bool is_trained = true;  // If not, it is no parameter in PyTorch's count.

  bool is_matrix() const { return shape.size() > 1; }
  int rows() const { return is_matrix() ? static_cast<int>(shape.front()) : 1; }

  std::vector<float> values(const WeightSource& source) const;
};

Weight as_weight(Parameter parameter);

// A weight whose values `compute` works out when they are needed.
Weight derive(std::string name, Shape shape, std::function<std::vector<float>(const WeightSource&)> compute);

// Matrices of one width, or vectors, laid end to end.
Weight stack(const std::vector<Weight>& parts);

// Two of one shape, each padded with zeros to whole bands: a band of the first's rows or elements, one of the second's,
// and so on.
Weight interleave(const Weight& first, const Weight& second, int band);

// Takes the values as [any, outer, inner], and gives them as [any, inner, outer] under a new shape.
Weight swap_axes(const Weight& weight, int outer, int inner, Shape shape);

}  // namespace floorline
