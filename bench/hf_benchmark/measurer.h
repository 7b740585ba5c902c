#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/temporary_folder.h"
#include "bench/compare/python.h"
#include "bench/hf_benchmark/arguments.h"
#include "engine/models/network.h"

namespace floorline::hf {

// What was a line of Python in transformers' summary is a layer here.
struct MemoryLine {
  std::string module;
  int number = 0;  // The layers count from 1, in the order that they first run.
  std::string text;
  int64_t bytes = 0;
};

struct MemorySummary {
  std::string model;
  std::vector<MemoryLine> sequential;  // Each change, in order.
  std::vector<MemoryLine> cumulative;  // The changes summed by layer, largest first.
  std::vector<MemoryLine> current;     // What is in use after each change, largest first.
  int64_t total_bytes = 0;             // The sum of the increases.
};

// One model at one shape, in inference or in training. What is missing is N/A.
struct Cell {
  std::string model;
  int batch = 0;
  int seq = 0;
  std::optional<double> seconds;
  std::vector<double> samples_us;
  std::optional<int64_t> peak_bytes;
  std::optional<std::string> error;
};

struct Pass {
  bool is_training = false;
  std::vector<Cell> cells;
  std::optional<MemorySummary> summary;  // Of the last cell that could run.
};

// Measures cells in the workers that `bench` and `compare` use.
class Measurer {
 public:
  explicit Measurer(const Arguments& arguments);

  // Appends a cell, with its reason if it cannot run.
  void measure(const std::string& model, const Config& config, int batch_size, int sequence_length, Pass& pass);

  const Environment& machine() const { return machine_; }
  const Json& clocks() const { return clocks_; }
  const Json& versions() const { return versions_; }  // Of Python and its packages, once PyTorch has run.
  bool on_gpu() const { return machine_.device.kind == DeviceKind::kCuda; }

 private:
  Json load_message_for(const Config& config, const Cell& cell, bool is_training) const;
  void fill(Cell& cell, const Config& config, Pass& pass);

  const Arguments& arguments_;
  TemporaryFolder scratch_;
  Request request_;
  Environment machine_;
  Json clocks_;
  Json versions_;
  std::optional<Python> python_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace floorline::hf
