#pragma once

// Include <floorline/floorline.h>, which has these as floorline::profile and so on.

#include <floorline/model.h>

namespace floorline::v1 {

struct Request {
  std::vector<std::string> models;  // As Model takes them. A profile is of one.
  std::vector<Text> texts = {};     // They make one batch. With none the input is random, at each of these shapes:
  std::vector<int> batch = {};
  std::vector<int> seq = {};

  // The command's other options, with "_" for "-": {{"dtype", "bf16"}, {"max_new_tokens", "8"}, {"backward", "true"}}.
  std::map<std::string, std::string> options = {};

  std::function<void(const std::string& line)> on_note = {};  // What the command says on stderr.
};

struct Result {
  // A module, with its children included. One that is fused into another's step has no time and no floor.
  struct Layer {
    std::string name;
    int64_t params = 0;
    int64_t flops = 0;
    int64_t bytes = 0;
    std::optional<double> time_us;
    std::optional<double> floor_us;
  };

  // One model at one precision and shape.
  struct Point {
    std::string model;
    std::string dtype;
    int64_t batch = 0;
    int64_t seq = 0;
    std::string error;      // Empty, unless it was too large to run. Its figures are then 0.
    double latency_us = 0;  // The median.
    double floor_us = 0;
    int64_t peak_bytes = 0;
    bool is_noisy = false;
    std::vector<Layer> layers = {};  // Parents first. bench has them only with a probe that times layers.
  };

  std::vector<Point> points = {};
  std::string text;  // What the command prints.
  std::string json;  // All of it, as the command's --output has it, for `floorline report` and `floorline diff`.
};

// These do what the commands of their names do, but in the calling process. Make one call at a time.
Result profile(const Request& request);
Result bench(const Request& request);

}  // namespace floorline::v1
