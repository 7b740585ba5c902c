#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weights/tensor.h"

namespace floorline {

// A parameter that a model needs.
struct Parameter {
  // Its name in PyTorch, then any others that checkpoints store it under. The first one present is read.
  std::vector<std::string> names;
  Shape shape;
  float typical_value = 0;  // What random weights centre on: 1 for a norm's scale.
  std::string listed_name;  // In named_parameters(), where that is not the first of its names.
};

// Where parameters' values come from. Any number of threads may read at once.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  virtual bool has(const Parameter& parameter) const = 0;

  // Throws if the parameter is missing, misshapen or of a type other than F32, F16 or BF16.
  virtual void check(const Parameter& parameter) const = 0;

  // Fills `values` from element `first` on, of a parameter that passed check(). Reading a model piece by piece
  // leaves nothing resident, so that its packed copy is the only one in memory.
  virtual void read(const Parameter& parameter, int64_t first, std::span<float> values) const = 0;

  // Whether both are stored, and differ.
  virtual bool stores_apart(const Parameter& /*own*/, const Parameter& /*tied*/) const { return false; }

  // The stored tensors that are none of these, by their names without the base model's prefix.
  virtual std::vector<std::string> tensors_besides(const std::vector<Parameter>& /*used*/) const { return {}; }
};

}  // namespace floorline
