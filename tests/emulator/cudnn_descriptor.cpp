#include "tests/emulator/cudnn_descriptor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

#include "base/error.h"
#include "tests/emulator/cudnn_attention.h"
#include "tests/emulator/runtime.h"

namespace floorline::emulator {
namespace {

constexpr int kAnyCount = 0;

struct Rule {
  cudnnBackendAttributeType_t type;
  int count = 1;
  bool required = true;
};

using Rules = std::map<BackendDescriptor::Attribute, Rule>;

const Rules& rules_for(cudnnBackendDescriptorType_t type) {
  constexpr Rule kPart{CUDNN_TYPE_BACKEND_DESCRIPTOR};
  constexpr Rule kOptionalPart{.type = CUDNN_TYPE_BACKEND_DESCRIPTOR, .required = false};
  constexpr Rule kFlag{.type = CUDNN_TYPE_BOOLEAN, .required = false};
  static const std::map<cudnnBackendDescriptorType_t, Rules> rules = {
      {CUDNN_BACKEND_TENSOR_DESCRIPTOR,
       {{CUDNN_ATTR_TENSOR_UNIQUE_ID, {CUDNN_TYPE_INT64}},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, kFlag},
        {CUDNN_ATTR_TENSOR_IS_BY_VALUE, kFlag},
        {CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_TYPE_DATA_TYPE}},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, {CUDNN_TYPE_INT64, 4}},
        {CUDNN_ATTR_TENSOR_STRIDES, {CUDNN_TYPE_INT64, 4}},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {CUDNN_TYPE_INT64}}}},
      {CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
       {{CUDNN_ATTR_CONVOLUTION_CONV_MODE, {CUDNN_TYPE_CONVOLUTION_MODE}},
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, {CUDNN_TYPE_DATA_TYPE}},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {CUDNN_TYPE_INT64}},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {CUDNN_TYPE_INT64, 2}},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {CUDNN_TYPE_INT64, 2}},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {CUDNN_TYPE_INT64, 2}},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, {CUDNN_TYPE_INT64, 2}}}},
      {CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
       {{CUDNN_ATTR_POINTWISE_MODE, {CUDNN_TYPE_POINTWISE_MODE}},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, {CUDNN_TYPE_DATA_TYPE}}}},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, kPart},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, kPart},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, kPart},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, kPart},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, {CUDNN_TYPE_FLOAT}},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, {CUDNN_TYPE_FLOAT}}}},
      {CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, kPart},
        {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, kPart},
        {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, kOptionalPart},
        {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, kPart}}},
      {CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, kPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, kPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, kPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, kPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, kPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, kOptionalPart},
        {CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, kOptionalPart}}},
      {CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
       {{CUDNN_ATTR_OPERATIONGRAPH_HANDLE, {CUDNN_TYPE_HANDLE}},
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, {CUDNN_TYPE_BACKEND_DESCRIPTOR, kAnyCount}}}},
      {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
       {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, kPart}, {CUDNN_ATTR_ENGINEHEUR_MODE, {CUDNN_TYPE_HEUR_MODE}}}},
      {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, {}},
      {CUDNN_BACKEND_ENGINE_DESCRIPTOR, {}},
      {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
       {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, {CUDNN_TYPE_HANDLE}}, {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, kPart}}},
      {CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
       {{CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {CUDNN_TYPE_INT64, kAnyCount}},
        {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, {CUDNN_TYPE_VOID_PTR, kAnyCount}},
        {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, {CUDNN_TYPE_VOID_PTR}}}},
  };
  const auto found = rules.find(type);
  if (found == rules.end()) fail("descriptor type {} is not modelled", static_cast<int>(type));
  return found->second;
}

size_t value_bytes(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN: return sizeof(bool);
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return sizeof(int64_t);
    default: return sizeof(int32_t);  // Floats and enums.
  }
}

struct LiveDescriptors {
  std::mutex mutex;
  std::set<const void*> addresses;
};

// Never destroyed, because a static object may free its descriptors at exit.
LiveDescriptors& live() {
  static auto* const instance = new LiveDescriptors;
  return *instance;
}

void expect_type(const BackendDescriptor& descriptor, cudnnBackendDescriptorType_t type) {
  if (descriptor.type != type)
    fail("descriptor type: expected {}, found {}", static_cast<int>(type), static_cast<int>(descriptor.type));
}

void expect_all(const BackendDescriptor& descriptor, BackendDescriptor::Attribute attribute, int64_t expected) {
  const std::vector<int64_t>& values = descriptor.attributes.at(attribute);
  if (std::ranges::count(values, expected) != std::ssize(values))
    fail("attribute {}: only {} is modelled, found {}", static_cast<int>(attribute), expected, fmt::join(values, ", "));
}

GraphTensor read_tensor(const BackendDescriptor& tensor) {
  expect_type(tensor, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  const std::vector<int64_t>& sizes = tensor.attributes.at(CUDNN_ATTR_TENSOR_DIMENSIONS);
  const std::vector<int64_t>& strides = tensor.attributes.at(CUDNN_ATTR_TENSOR_STRIDES);
  const Image image{static_cast<int>(sizes[1]), static_cast<int>(sizes[2]), static_cast<int>(sizes[3])};
  if (std::ranges::min(sizes) <= 0) fail("a tensor is empty");
  if (strides[0] < image.size() || strides[1] != 1 || strides[2] != sizes[3] * sizes[1] || strides[3] != sizes[1])
    fail("only NHWC is modelled, found sizes {} with strides {}", fmt::join(sizes, "x"), fmt::join(strides, ", "));
  const int64_t alignment = tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT);
  if (alignment < 16 || !std::has_single_bit<uint64_t>(alignment))
    fail("alignment: expected a power of two from 16 on, found {}", alignment);
  return {.id = tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID),
          .alignment = alignment,
          .is_virtual = tensor.number(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0,
          .layout = {dtype_of_cudnn(tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE)), sizes[0], image, strides[0]}};
}

int read_padding(const BackendDescriptor& settings) {
  expect_type(settings, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  const int64_t padding = settings.number(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  if (padding < 0) fail("the padding is negative");
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 1);
  expect_all(settings, CUDNN_ATTR_CONVOLUTION_DILATIONS, 1);
  return padding;
}

ConvolutionGraph read_convolution(const BackendDescriptor& operation) {
  expect_type(operation, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  expect_all(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, std::bit_cast<uint32_t>(1.0F));
  expect_all(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0);
  const ConvolutionGraph graph{
      .x = read_tensor(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X)),
      .filters = read_tensor(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W)),
      .y = read_tensor(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y)),
      .padding = read_padding(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC))};

  const StoredImages &x = graph.x.layout, &filters = graph.filters.layout, &y = graph.y.layout;
  if (filters.stride != filters.image.size()) fail("the filters have gaps between them");
  if (filters.image.channels != x.image.channels) fail("groups of channels are not modelled");
  const Image output{static_cast<int>(filters.count), x.image.height + 2 * graph.padding - filters.image.height + 1,
                     x.image.width + 2 * graph.padding - filters.image.width + 1};
  if (y.count != x.count || y.image != output) fail("y's shape does not follow from x's and the filters'");
  return graph;
}

void append_pointwise(ConvolutionGraph& graph, const BackendDescriptor& operation) {
  expect_type(operation, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  const BackendDescriptor& settings = operation.part(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
  expect_type(settings, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  expect_all(settings, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT);

  const GraphTensor from = read_tensor(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_XDESC));
  const GraphTensor to = read_tensor(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_YDESC));
  if (from.id != graph.y.id || !from.is_virtual || from.layout.dtype != DType::kF32)
    fail("a pointwise operation must read the result before it, which must be virtual and fp32");
  if (to.layout.count != from.layout.count || to.layout.image != from.layout.image)
    fail("a pointwise operation must keep the shape");
  graph.y = to;

  const int64_t mode = settings.number(CUDNN_ATTR_POINTWISE_MODE);
  const bool binary = operation.attributes.contains(CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
  if (mode == CUDNN_POINTWISE_ADD && binary && !graph.bias) {
    graph.bias = read_tensor(operation.part(CUDNN_ATTR_OPERATION_POINTWISE_BDESC));
    if (graph.bias->layout.count != 1 || graph.bias->layout.image != Image{to.layout.image.channels, 1, 1})
      fail("the bias must have one value for each channel");
  } else if (mode == CUDNN_POINTWISE_RELU_FWD && !binary && graph.bias && !graph.relu) {
    graph.relu = true;
  } else {
    fail("after a convolution, only a bias and then a ReLU are modelled");
  }
}

}  // namespace

DType dtype_of_cudnn(int64_t cudnn_type) {
  if (cudnn_type == CUDNN_DATA_FLOAT) return DType::kF32;
  if (cudnn_type == CUDNN_DATA_HALF) return DType::kF16;
  if (cudnn_type == CUDNN_DATA_BFLOAT16) return DType::kBF16;
  if (cudnn_type == CUDNN_DATA_INT32) return DType::kI32;
  fail("data type {} is not modelled", cudnn_type);
}

void* address_in(const BackendDescriptor& pack, int64_t id) {
  const std::vector<int64_t>& ids = pack.attributes.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto found = std::ranges::find(ids, id);
  if (found == ids.end()) fail("tensor {} has no address", id);
  return std::bit_cast<void*>(pack.attributes.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)[found - ids.begin()]);
}

void* device_address_in(const BackendDescriptor& pack, int64_t id, int64_t alignment, size_t bytes) {
  void* const address = address_in(pack, id);
  if (std::bit_cast<int64_t>(address) % alignment != 0) fail("tensor {} is not aligned to {} bytes", id, alignment);
  if (!is_device_memory(address, bytes))
    fail("tensor {}: its {} bytes are not within one device allocation", id, bytes);
  return address;
}

BackendDescriptor* create_backend_descriptor(cudnnBackendDescriptorType_t type) {
  rules_for(type);
  auto* descriptor = new BackendDescriptor{.type = type};
  const std::scoped_lock lock(live().mutex);
  live().addresses.insert(descriptor);
  return descriptor;
}

void destroy_backend_descriptor(cudnnBackendDescriptor_t descriptor) {
  const std::unique_ptr<BackendDescriptor> owned(&live_descriptor(descriptor));
  const std::scoped_lock lock(live().mutex);
  live().addresses.erase(descriptor);
}

BackendDescriptor& live_descriptor(const void* descriptor) {
  const std::scoped_lock lock(live().mutex);
  if (!live().addresses.contains(descriptor)) fail("a descriptor is null, or was destroyed");
  return *static_cast<BackendDescriptor*>(const_cast<void*>(descriptor));
}

void BackendDescriptor::set(Attribute attribute, cudnnBackendAttributeType_t value_type, int64_t count,
                            const void* values) {
  const int name = attribute;
  if (finalized) fail("attribute {}: the descriptor is finalized", name);
  if (!rules_for(type).contains(attribute)) fail("attribute {} is not modelled for this descriptor", name);
  const Rule& rule = rules_for(type).at(attribute);
  if (value_type != rule.type)
    fail("attribute {}: expected type {}, found {}", name, static_cast<int>(rule.type), static_cast<int>(value_type));
  if (count <= 0 || (rule.count != kAnyCount && count != rule.count))
    fail("attribute {}: found {} values", name, count);

  const size_t bytes = value_bytes(value_type);
  std::vector<int64_t>& stored = attributes[attribute] = std::vector<int64_t>(count);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(&stored[i], static_cast<const char*>(values) + i * bytes, bytes);
    if (value_type == CUDNN_TYPE_HANDLE && stored[i] == 0) fail("the handle is null");
    if (value_type == CUDNN_TYPE_BACKEND_DESCRIPTOR && !part(attribute, i).finalized)
      fail("attribute {}: its descriptor is not finalized", name);
  }
}

const BackendDescriptor& BackendDescriptor::part(Attribute attribute, size_t index) const {
  return live_descriptor(std::bit_cast<const void*>(attributes.at(attribute).at(index)));
}

void BackendDescriptor::check() const {
  for (const auto& [attribute, rule] : rules_for(type))
    if (rule.required && !attributes.contains(attribute)) fail("attribute {} is not set", static_cast<int>(attribute));
  switch (type) {
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR: read_padding(*this); break;
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR: read_convolution(*this); break;
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      if (!is_attention(*this)) read_graph(*this);
      break;
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      expect_type(part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH), CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
      break;
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      expect_type(part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG), CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
      break;
    case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR: fail("only the engines that the heuristics give are modelled");
    default: break;
  }
}

ConvolutionGraph read_graph(const BackendDescriptor& graph) {
  expect_type(graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  ConvolutionGraph found = read_convolution(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS));
  std::set<int64_t> ids;
  const auto claim = [&](const GraphTensor& tensor) {
    if (!ids.insert(tensor.id).second) fail("two tensors have the id {}", tensor.id);
  };
  for (size_t i = 1; i < graph.attributes.at(CUDNN_ATTR_OPERATIONGRAPH_OPS).size(); ++i) {
    claim(found.y);
    append_pointwise(found, graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS, i));
  }

  std::vector stored{found.x, found.filters, found.y};
  if (found.bias) stored.push_back(*found.bias);
  for (const GraphTensor& tensor : stored) {
    claim(tensor);
    if (tensor.is_virtual) fail("tensor {} is an input or the output, and cannot be virtual", tensor.id);
    if (tensor.layout.dtype != found.x.layout.dtype) fail("tensor {} must be of x's type", tensor.id);
  }
  return found;
}

}  // namespace floorline::emulator
