#pragma once

// All that a plugin needs: a kernel of your own for one of floorline's ops, in one .cpp or .cu file.
// docs/tuning-a-kernel.md is the tutorial, and docs/plugins.md the reference.

#include <cstddef>
#include <cstdint>

namespace floorline::plugin {

// Of the structs below. floorline loads plugins of its own version and of every earlier one.
inline constexpr int kVersion = 1;

enum class Type : int32_t { kF32, kF16, kBF16, kI32 };
enum class Function : int32_t { kIdentity, kGeluErf, kGeluTanh, kRelu, kSilu, kTanh };

// Rows lie `stride` elements apart. For real numbers that is a multiple of 16, and they start on 256 bytes. What lies
// between `width` and `stride` is zeros in a weight. Elsewhere it may be NaN, and in y it may be overwritten. Nothing
// before the first row or after the last may be read.
// On a GPU, all of an op's real numbers have one type. On the CPU they are fp32, but for a weight, which has --dtype's.
struct Matrix {
  void* data;
  Type type;
  int32_t rows;
  int32_t width;
  int32_t stride;

  constexpr explicit operator bool() const { return width > 0; }  // False if it is optional and left out.

  template <typename T>
  constexpr T* row(int64_t index) const {
    return static_cast<T*>(data) + index * stride;
  }
};

// y = function(x · weightᵀ + bias + residual), with sums in fp32.
struct Linear {
  static constexpr const char* kName = "linear";

  Matrix x;         // [rows, depth]
  Matrix weight;    // [width, depth]
  Matrix bias;      // [1, width], optional
  Matrix residual;  // [rows, width], optional
  Matrix y;         // [rows, width]
  Function function;
  bool allow_tf32;
};

// For each sequence and head, y = softmax(scale * q · kᵀ) · v over the visible keys. Sequences lie end to end. If it is
// causal, a query sees only the keys at or before it, and where none of those is visible its y is 0.
struct Attention {
  static constexpr const char* kName = "attention";

  Matrix q, k, v;  // [tokens, heads * head size]. They may be columns of one matrix, so have no padding of their own.
  Matrix starts;   // [sequences + 1, 1]: sequence s is tokens starts[s] to starts[s + 1]
  Matrix visible;  // [tokens, 1]: 0 hides a token's key
  Matrix y;        // [tokens, heads * head size]
  int32_t heads;
  int32_t longest;  // No sequence is longer.
  float scale;
  bool causal;
};

// y = normalize(x + residual) * gamma + beta, row by row.
struct LayerNorm {
  static constexpr const char* kName = "layer_norm";

  Matrix x;
  Matrix residual;     // Optional.
  Matrix gamma, beta;  // [1, width]
  Matrix y;
  float epsilon;
};

// y = function(x + bias)
struct Activation {
  static constexpr const char* kName = "activation";

  Matrix x;
  Matrix bias;  // [1, width], optional
  Matrix y;
  Function function;
};

// y = softmax(x), or its logarithm, row by row. y is always fp32.
struct Softmax {
  static constexpr const char* kName = "softmax";

  Matrix x, y;
  bool log;
};

// y = function(x cross-correlated with the filters + bias), at a stride of 1. A row of x or y is an image, and a row of
// the weight a filter, each laid out [height][width][channel].
struct Conv {
  static constexpr const char* kName = "conv";

  Matrix x, weight, bias, y;
  int32_t channels, height, width;  // Of x's images.
  int32_t side;                     // Of the square window.
  int32_t padding;                  // Zeros on each side.
  Function function;
  bool allow_tf32;
};

// y = x / sqrt(mean(x²) + epsilon) * gamma, over each run of gamma's width: a whole row, or a head.
struct RmsNorm {
  static constexpr const char* kName = "rms_norm";

  Matrix x, gamma, y;
  float epsilon;
};

// A row of y is scale * cos(position * frequencies), and then the same of the sine. The angle is rounded to fp32.
struct RotaryAngles {
  static constexpr const char* kName = "rotary_angles";

  Matrix positions;    // [tokens, 1]
  Matrix frequencies;  // [1, head size / 2], always fp32
  Matrix y;            // [tokens, head size], always fp32
  float scale;
};

// Element i of each head's first half, a, and of its second, b, become a cos[i] - b sin[i] and b cos[i] + a sin[i].
// With gamma, each head first goes through an RmsNorm.
struct Rotary {
  static constexpr const char* kName = "rotary";

  Matrix x;        // [tokens, heads * head size]. It may be columns of a wider matrix, as Attention's q may.
  Matrix cos_sin;  // RotaryAngles' y
  Matrix gamma;    // [1, head size], optional
  Matrix y;
  float epsilon;
};

// y = a * b, element by element.
struct Multiply {
  static constexpr const char* kName = "multiply";

  Matrix a, b, y;
};

// With p = x · weightᵀ + bias and g = 2 * c - c % 16, column c of y is function(p[g]) * p[g + 16]: the weight has 16
// rows of the gate projection, then 16 of the up projection, and so on.
struct GatedLinear {
  static constexpr const char* kName = "gated_linear";

  Matrix x;       // [rows, depth]
  Matrix weight;  // [2 * y.stride, depth]
  Matrix bias;    // [1, 2 * y.stride], optional
  Matrix y;       // [rows, width]
  Function function;
  bool allow_tf32;
};

// A projection of an RmsNorm of whole rows. The norm's y and the projection's x have no data, and there is no residual.
struct RmsLinear {
  static constexpr const char* kName = "rms_linear";

  RmsNorm norm;
  Linear linear;
};

struct RmsGatedLinear {
  static constexpr const char* kName = "rms_gated_linear";

  RmsNorm norm;
  GatedLinear linear;
};

struct Context {
  void* stream;                // The cudaStream_t to launch on.
  void* workspace;             // As many bytes as the variant asked for, on 256. They keep nothing between launches.
  int32_t threads;             // Of the CPU.
  int32_t compute_capability;  // 90 for 9.0.
  int32_t multiprocessors;
  void (*run_tasks)(int threads, int tasks, void (*call)(const void* body, int task, int thread), const void* body);

  // Calls body(task) for every task, on floorline's CPU threads. The body must not throw.
  template <typename Body>
  void parallel_for(int tasks, const Body& body) const {
    run_tasks(
        threads, tasks, [](const void* erased, int task, int) { (*static_cast<const Body*>(erased))(task); }, &body);
  }
};

// Only `launch` sees any data. It must neither allocate on the GPU nor wait for it, since it is captured into a graph.
// It must do all its work at every call, and keep nothing of an operand: any may change, a weight too, even at the same
// address. It reports a failure by throwing a std::exception.
template <typename Op>
struct Variant {
  const char* name;                                           // Of lower-case letters, digits and _.
  const char* (*needs)(const Op&, const Context&) = nullptr;  // What it lacks to run the op ("fp16"), or null.
  size_t (*workspace_bytes)(const Op&, const Context&) = nullptr;
  void (*launch)(const Op&, const Context&) = nullptr;
};

struct Registry {
  void* host;
  void (*add_erased)(void* host, const char* op, const void* variant);

  template <typename Op>
  void add(const Variant<Op>& variant) const {
    add_erased(host, Op::kName, &variant);
  }
};

enum class Target : int32_t { kCpu, kGpu, kEmulator };

struct Manifest {
  int32_t version;  // The first field in every version.
  Target target;
  const char* source;
  void (*fill)(const Registry&);
};

}  // namespace floorline::plugin

#if defined(__CUDACC__)
#define FLOORLINE_PLUGIN_TARGET kGpu
#elif defined(FLOORLINE_EMULATED)
#define FLOORLINE_PLUGIN_TARGET kEmulator
#else
#define FLOORLINE_PLUGIN_TARGET kCpu
#endif

// Once in a plugin, outside any namespace:  FLOORLINE_PLUGIN(registry) { registry.add<Linear>({...}); }
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define FLOORLINE_PLUGIN(registry)                                                                            \
  static void fill_floorline_plugin(const ::floorline::plugin::Registry&);                                    \
  extern "C" __attribute__((visibility("default"))) const ::floorline::plugin::Manifest* floorline_plugin() { \
    static const ::floorline::plugin::Manifest manifest{::floorline::plugin::kVersion,                        \
                                                        ::floorline::plugin::Target::FLOORLINE_PLUGIN_TARGET, \
                                                        __FILE__, fill_floorline_plugin};                     \
    return &manifest;                                                                                         \
  }                                                                                                           \
  static void fill_floorline_plugin(const ::floorline::plugin::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)

#if defined(__CUDACC__) || defined(FLOORLINE_EMULATED)

#include <algorithm>
#include <floorline/simt.cuh>
#include <map>
#include <mutex>
#include <stdexcept>

namespace floorline::plugin {

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;  // For cuda::dynamic_shared. It may pass 48 KiB, up to the GPU's limit.
};

// Takes the place of <<< >>>, which the emulator's compiler cannot read. Throws if CUDA refuses the launch.
template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Context& context, const Arguments&... arguments) {
  const auto check = [](cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  };
  if (grid.shared_bytes > 0) {  // The allowance only grows, since another thread may be about to use it.
    static std::mutex mutex;
    static std::map<const void*, size_t> allowances;
    const std::scoped_lock lock(mutex);
    const auto* const function = reinterpret_cast<const void*>(kernel);
    const size_t bytes = std::max(allowances[function], grid.shared_bytes);
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)));
    allowances[function] = bytes;
  }
  const cudaLaunchConfig_t config{
      grid.blocks, grid.threads, grid.shared_bytes, static_cast<cudaStream_t>(context.stream), nullptr, 0};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace floorline::plugin

#endif
