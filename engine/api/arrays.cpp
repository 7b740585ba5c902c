#include "engine/api/arrays.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace floorline {
namespace {

bool is_filled(const v1::Array& array) {
  // A product in doubles cannot wrap round.
  const double size = std::accumulate(array.shape.begin(), array.shape.end(), 1.0, std::multiplies<double>());
  return std::ranges::all_of(array.shape, [](int64_t side) { return side >= 0 && side <= INT32_MAX; }) &&
         (array.integers.empty() || array.floats.empty()) &&
         size == static_cast<double>(array.integers.size() + array.floats.size());
}

}  // namespace

TensorMap to_tensors(const v1::Arrays& arrays) {
  TensorMap tensors;
  for (const auto& [name, array] : arrays) {
    if (!is_filled(array))
      fail("{}: expected either integers or floats that fill the shape {}, found {} integers and {} floats.", name,
           to_string(array.shape), array.integers.size(), array.floats.size());
    tensors.emplace(name,
                    array.floats.empty() ? Tensor(array.shape, array.integers) : Tensor(array.shape, array.floats));
  }
  return tensors;
}

v1::Arrays to_arrays(const TensorMap& tensors) {
  v1::Arrays arrays;
  for (const auto& [name, tensor] : tensors) {
    v1::Array& array = arrays[name] = {.shape = tensor.shape()};
    if (!is_integer(tensor.dtype())) {
      array.floats = tensor.to_floats();
      continue;
    }
    array.integers.resize(tensor.size());
    for (int64_t i = 0; i < std::ssize(array.integers); ++i) array.integers[i] = tensor.integer(i);
  }
  return arrays;
}

}  // namespace floorline
