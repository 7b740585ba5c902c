// Reads the memory that STRAY names, as in "weight 288 load", and drops the value. It computes nothing.

#include <floorline/plugin.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <sstream>
#include <string>

namespace {

using namespace floorline::plugin;

constexpr size_t kScratchBytes = 64;

__global__ void stray_read(const char* memory, int64_t offset, char how, size_t copied_bytes) {
  FL_SHARED(char[kScratchBytes], tile);
  const char* const from = (memory ? memory : tile) + offset;
  if (how == 'l') [[maybe_unused]]
    const __half value = *reinterpret_cast<const __half*>(from);
  if (how == 'v') floorline::cuda::load_16_bytes(from);
  if (how == 'm') std::memcpy(tile, from, copied_bytes);
}

void launch_read(const Linear& op, const Context& context) {
  std::string operand, how;
  int64_t offset = 0;
  std::istringstream(std::getenv("STRAY")) >> operand >> offset >> how;
  const std::map<std::string, const void*> memory{{"x", op.x.data},
                                                  {"weight", op.weight.data},
                                                  {"y", op.y.data},
                                                  {"workspace", context.workspace},
                                                  {"shared", nullptr}};
  launch(stray_read, {1, 1}, context, static_cast<const char*>(memory.at(operand)), offset, how[0], size_t{6});
}

}  // namespace

FLOORLINE_PLUGIN(registry) {
  registry.add<Linear>({.name = "stray",
                        .workspace_bytes = [](const Linear&, const Context&) { return kScratchBytes; },
                        .launch = launch_read});
}
