#pragma once

#include "engine/answer/answer.h"

namespace floorline {

// Gives texts or images the labels that a backward pass needs. A language model learns its own input, and a classifier
// the labels in its file. Where there are none they are random, and this returns false.
bool add_training_labels(Batch& batch, const Texts& texts, const std::vector<int64_t>& image_classes,
                         const Network& network);

// Counts the classifications that agree with their inputs' labels. Other answers are not counted.
class Accuracy {
 public:
  explicit Accuracy(const Network& network) : classes_(network.labels) {}

  void count(const Answer& answer, const std::string& label);  // A class's name, or its number.
  void count(const Answer& answer, int64_t label);

  std::string to_text() const;  // A line, or nothing if no input had a label.

 private:
  const std::vector<std::string>& classes_;
  int64_t judged_ = 0;
  int64_t correct_ = 0;
  int64_t unknown_ = 0;
};

}  // namespace floorline
