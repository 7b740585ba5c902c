#pragma once

#include <memory>
#include <optional>

#include "base/temporary_folder.h"
#include "bench/compare/python.h"
#include "bench/hf_benchmark/arguments.h"
#include "bench/hf_benchmark/cells.h"
#include "engine/models/network.h"

namespace floorline::hf {

// Measures cells in the workers that `bench` and `compare` use.
class Measurer {
 public:
  explicit Measurer(const Arguments& arguments);

  // Appends a cell, with its reason if it cannot run.
  void measure(const std::string& model, const Config& config, int batch_size, int sequence_length, Pass& pass);

  const Json& machine() const { return machine_; }  // As in floorline's own results.
  const Json& clocks() const { return clocks_; }
  const Json& versions() const { return versions_; }  // Of Python and its packages, once PyTorch has run.
  bool on_gpu() const { return machine_.at("device").at("kind") == "cuda"; }

 private:
  WorkerCommand floorline_command() const;
  Json load_request(const Config& config, const Cell& cell, bool is_training) const;
  void fill(Cell& cell, const Config& config, Pass& pass);

  const Arguments& arguments_;
  TemporaryFolder scratch_;
  Json machine_;
  Json clocks_;
  Json versions_;
  std::optional<Python> python_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace floorline::hf
