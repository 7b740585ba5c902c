#pragma once

// An op's shape is written as sizes joined by "x", then any words, each after a "+": "128x768x3072+gelu".

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/image.h"
#include "kernels/operand.h"

namespace floorline {

// What one op's shapes look like. A gradient's sizes are those of its forward op.
struct ShapeForm {
  std::string_view sizes;               // "ROWSxDEPTHxWIDTH". ROWS, BATCH, SEQ, CONTEXT and IMAGES vary with the batch.
  std::string words;                    // Those that it takes, with spaces between. An N stands for a number.
  std::vector<std::string_view> usual;  // Some shapes of the presets.
};

// A shape's text, taken apart, and the types that its operands are to have. What makes an operand throws if that is
// too large.
struct ParsedShape {
  // For the settings that do not bear on speed, and so are not in the text.
  static constexpr float kEpsilon = 1e-5F;
  static constexpr float kDropoutRate = 0.1F;

  std::vector<int> sizes;
  std::vector<std::string> words;
  DType activations = DType::kF32;
  DType weights = DType::kF32;
  bool allow_tf32 = false;

  bool has(std::string_view word) const;
  int number(std::string_view word, int fallback) const;  // 8 for "kv" in "+kv8".

  Operand rows(int64_t count, int64_t width, bool present = true) const;  // Of activations, or a weight vector.
  Operand weight(int64_t count, int64_t width) const;
  static Operand fp32(int64_t count, int64_t width);
  static Operand indices(int64_t count, int64_t width = 1);

  // For a form that starts with ROWSxWIDTH.
  Operand rows_by_width() const { return rows(sizes[0], sizes[1]); }

  // For one that starts with IMAGESxCHANNELSxHEIGHTxWIDTH.
  Image image() const { return {sizes[1], sizes[2], sizes[3]}; }
  Operand images(const Image& each) const { return rows(sizes[0], int64_t{each.channels} * each.height * each.width); }
};

// The pieces of a shape's text.
std::string sizes_text(std::initializer_list<int> sizes);
std::string sizes_text(const Operand& operand);                    // ROWSxWIDTH
std::string sizes_text(const Operand& images, const Image& each);  // IMAGESxCHANNELSxHEIGHTxWIDTH
std::string word_if(bool present, std::string_view word);
std::string word_if(bool present, std::string_view word, int number);

}  // namespace floorline
