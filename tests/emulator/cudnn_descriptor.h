#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "kernels/cuda/cudnn_api.h"
#include "tests/emulator/convolution.h"

namespace floorline::emulator {

// What is behind a cudnnBackendDescriptor_t. Its functions throw an Error at whatever the library would refuse, and at
// whatever is not modelled.
struct BackendDescriptor {
  using Attribute = cudnnBackendAttributeName_t;

  cudnnBackendDescriptorType_t type;
  bool finalized = false;
  int engine = -1;  // Which one, in an engine or its configuration.
  // Every value is widened to 64 bits. A part is kept by its address, so it has to outlive this.
  std::map<Attribute, std::vector<int64_t>> attributes;

  void set(Attribute attribute, cudnnBackendAttributeType_t value_type, int64_t count, const void* values);
  void check() const;  // That it is complete and consistent.

  int64_t number(Attribute attribute) const { return attributes.at(attribute).front(); }
  const BackendDescriptor& part(Attribute attribute, size_t index = 0) const;
};

BackendDescriptor* create_backend_descriptor(cudnnBackendDescriptorType_t type);
void destroy_backend_descriptor(cudnnBackendDescriptor_t descriptor);
BackendDescriptor& live_descriptor(const void* descriptor);

DType dtype_of_cudnn(int64_t cudnn_type);

// What a variant pack gives for a tensor.
void* address_in(const BackendDescriptor& pack, int64_t id);
void* device_address_in(const BackendDescriptor& pack, int64_t id, int64_t alignment, size_t bytes);

struct GraphTensor {
  int64_t id = 0;
  int64_t alignment = 0;
  bool is_virtual = false;
  StoredImages layout;
};

// Beside attention, the one pattern of operations that is modelled: a convolution, then perhaps a bias, then perhaps a
// ReLU.
struct ConvolutionGraph {
  GraphTensor x, filters, y;
  std::optional<GraphTensor> bias;
  int padding = 0;
  bool relu = false;
};

ConvolutionGraph read_graph(const BackendDescriptor& graph);

}  // namespace floorline::emulator
