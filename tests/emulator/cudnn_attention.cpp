#include "tests/emulator/cudnn_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace floorline::emulator {
namespace {

// Sequence, head, token, column.
struct Strided {
  DType dtype = DType::kF32;
  std::vector<int64_t> sizes, strides;
  std::byte* data = nullptr;

  std::byte* at(int64_t sequence, int64_t head = 0, int64_t token = 0) const {
    return data + (sequence * strides[0] + head * strides[1] + token * strides[2]) * size_of(dtype);
  }

  std::vector<float> row(int64_t sequence, int64_t head, int64_t token) const {
    std::vector<float> values(sizes[3]);
    convert_to_float(dtype, at(sequence, head, token), values.data(), values.size());
    return values;
  }
};

struct FusedAttention {
  Strided q, k, v, y, query_counts, key_counts;
  float scale = 0;
};

// Without a pack it has no address.
Strided read_strided(const BackendDescriptor& tensor, const BackendDescriptor* pack) {
  Strided found{dtype_of_cudnn(tensor.number(CUDNN_ATTR_TENSOR_DATA_TYPE)),
                tensor.attributes.at(CUDNN_ATTR_TENSOR_DIMENSIONS), tensor.attributes.at(CUDNN_ATTR_TENSOR_STRIDES)};
  if (found.strides[3] != 1) fail("a tensor's last stride must be 1");
  if (!pack) return found;
  const int64_t id = tensor.number(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  int64_t elements = 1;
  for (int i = 0; i < 4; ++i) elements += (found.sizes[i] - 1) * found.strides[i];
  found.data =
      static_cast<std::byte*>(tensor.attributes.contains(CUDNN_ATTR_TENSOR_IS_BY_VALUE)
                                  ? address_in(*pack, id)
                                  : device_address_in(*pack, id, tensor.number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
                                                      elements * size_of(found.dtype)));
  return found;
}

FusedAttention read_attention(const BackendDescriptor& operation, const BackendDescriptor* pack) {
  const auto read = [&](BackendDescriptor::Attribute attribute) {
    return operation.attributes.contains(attribute) ? read_strided(operation.part(attribute), pack) : Strided{};
  };
  FusedAttention op{
      read(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC),         read(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC),
      read(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC),         read(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC),
      read(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC), read(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC)};
  if (size_of(op.q.dtype) != 2 || op.q.sizes[3] % 8 != 0) fail("attention needs 16-bit heads, a multiple of 8 wide");
  for (const Strided& other : {op.k, op.v, op.y})
    if (other.dtype != op.q.dtype || other.sizes != op.q.sizes) fail("k, v and y must have q's type and sizes");
  if (op.query_counts.sizes != op.key_counts.sizes) fail("the counts of queries and of keys go together");
  for (const Strided& counts : {op.query_counts, op.key_counts})
    if (!counts.sizes.empty() &&
        (counts.dtype != DType::kI32 || counts.sizes != std::vector<int64_t>{op.q.sizes[0], 1, 1, 1}))
      fail("counts must be one int32 for each sequence");
  const Strided scale = read(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC);
  if (scale.dtype != DType::kF32) fail("the scale must be fp32");
  if (pack) op.scale = *reinterpret_cast<const float*>(scale.data);  // By value, so it is read at the launch.
  return op;
}

// As on tensor cores, a key past the count has a weight of 0 but is still multiplied, so NaN there spreads.
void attend(const FusedAttention& op, int64_t sequence, int64_t head) {
  const int64_t tokens = op.q.sizes[2];
  const auto count = [&](const Strided& counts) {
    return counts.data ? *reinterpret_cast<const int32_t*>(counts.at(sequence)) : tokens;
  };
  std::vector<std::vector<float>> keys(tokens), values(tokens);
  for (int64_t key = 0; key < tokens; ++key) {
    keys[key] = op.k.row(sequence, head, key);
    values[key] = op.v.row(sequence, head, key);
  }
  for (int64_t query = 0; query < count(op.query_counts); ++query) {
    const std::vector<float> q = op.q.row(sequence, head, query);
    std::vector<double> weights(tokens, -INFINITY);
    for (int64_t key = 0; key < count(op.key_counts); ++key)
      weights[key] = op.scale * std::inner_product(q.begin(), q.end(), keys[key].begin(), 0.0);
    const double largest = std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - largest);
    std::vector<float> y(q.size());
    for (int64_t key = 0; key < tokens; ++key)
      for (size_t i = 0; i < y.size(); ++i) y[i] += static_cast<float>(weights[key] / total * values[key][i]);
    convert_from_float(op.y.dtype, y.data(), op.y.at(sequence, head, query), y.size());
  }
}

}  // namespace

bool is_attention(const BackendDescriptor& graph) {
  const BackendDescriptor& operation = graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
  if (operation.type != CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR) return false;
  read_attention(operation, nullptr);
  return true;
}

std::function<void()> bind_attention(const BackendDescriptor& graph, const BackendDescriptor& pack) {
  return [op = read_attention(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS), &pack)] {
    for (int64_t sequence = 0; sequence < op.q.sizes[0]; ++sequence)
      for (int64_t head = 0; head < op.q.sizes[1]; ++head) attend(op, sequence, head);
  };
}

}  // namespace floorline::emulator
