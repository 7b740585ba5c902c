#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/frozen_file.h"
#include "base/mapped_file.h"
#include "weights/tensor.h"

namespace floorline {

// What a header says of one tensor.
struct StoredTensor {
  std::string dtype_name;
  std::optional<DType> dtype;  // Nothing for one that cannot be read, such as C64 or F4.
  Shape shape;
  int64_t begin, end;  // Within the file.
};

using StoredTensors = std::map<std::string, StoredTensor>;

// Checks that the tensors tile the data exactly.
StoredTensors read_safetensors_header(const FrozenFile& file);

// Copies every tensor out of a file: for inputs and results. For weights, see open_checkpoint.
TensorMap read_safetensors(const std::filesystem::path& path);

// Every tensor in place, for a file that is floorline's own and so cannot change.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::map<std::string, TensorView>& tensors() const { return tensors_; }

 private:
  MappedFile mapping_;
  std::map<std::string, TensorView> tensors_;
};

// Leaves any earlier file whole if it fails.
void write_safetensors(const std::filesystem::path& path, const TensorMap& tensors);

}  // namespace floorline
