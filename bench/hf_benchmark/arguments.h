#pragma once

#include <span>
#include <string>
#include <vector>

namespace floorline::hf {

// Those of transformers' PyTorchBenchmarkArguments, and then floorline's own.
struct Arguments {
  std::vector<std::string> models;
  std::vector<int> batch_sizes{8};
  std::vector<int> sequence_lengths{8, 32, 128, 512};
  bool inference = true;
  bool training = false;
  bool speed = true;
  bool memory = true;
  bool cuda = true;
  bool fp16 = false;
  bool torchscript = false;
  bool only_pretrain_model = false;
  int repeat = 3;
  bool multi_process = true;
  bool trace_memory_line_by_line = false;
  bool save_to_csv = false;
  bool env_print = false;
  bool log_print = false;
  std::string log_filename;
  std::string inference_time_csv_file;
  std::string inference_memory_csv_file;
  std::string train_time_csv_file;
  std::string train_memory_csv_file;
  std::string env_info_csv_file;

  std::string framework = "floorline";
  std::string python;
  std::vector<std::string> configs;
  bool legacy_rounding = false;
  std::string json_file;
  bool help = false;

  bool measures_pytorch() const { return framework == "pytorch"; }
};

// Reads them as argparse would, which CLI11 cannot be made to. Throws a usage error.
Arguments parse_arguments(std::span<const std::string> words);

std::string help_text();

inline constexpr const char* kCommand = "hf-benchmark";

void run_benchmark(std::span<const std::string> words);  // Those after the command's name.

}  // namespace floorline::hf
