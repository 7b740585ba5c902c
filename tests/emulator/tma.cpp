#include "tests/emulator/tma.h"

#include <cuda.h>

#include <algorithm>
#include <cstring>

#include "tests/emulator/async_proxy.h"
#include "tests/emulator/driver.h"
#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/mbarrier.h"
#include "tests/emulator/warpgroup.h"

namespace floorline::emulator {
namespace {

TensorMap decode_map(const CUtensorMap& opaque) {
  if (!machine().has_wgmma) fault("uses TMA, which only code for sm_90a has");
  TensorMap map;
  std::memcpy(&map, opaque.opaque, sizeof map);
  if (map.signature != TensorMap::kSignature) fault("gives TMA a tensor map that the driver did not encode");
  return map;
}

// A tile, and the part of it that lies inside its matrix.
class TileSource {
 public:
  TileSource(const CUtensorMap& opaque, int row, int column)
      : map_(decode_map(opaque)),
        top_(row),
        left_(int64_t{column} * map_.element_bytes),
        first_byte_(std::max<int64_t>(left_, 0)),
        end_byte_(std::min(left_ + kSwizzledRowBytes, map_.row_bytes)) {
    if (left_ % kChunkBytes != 0) fault("gives TMA a tile that does not start on a multiple of 16 bytes");
    const int64_t last_row = std::min(top_ + map_.tile_rows, map_.rows) - 1;
    if (last_row >= top_ && is_inside(last_row) &&
        !is_global_memory(map_.data, last_row * map_.stride_bytes + end_byte_))
      fault("gives TMA a tile outside its matrix's allocation of global memory");
  }

  int rows() const { return map_.tile_rows; }

  // `address` is where in shared memory the tile goes.
  void write_swizzled(std::byte* shared, uint32_t address) const {
    for (int64_t row = top_; row < top_ + rows(); ++row) {
      std::byte line[kSwizzledRowBytes] = {};
      if (is_inside(row))
        std::memcpy(line + (first_byte_ - left_), map_.data + row * map_.stride_bytes + first_byte_,
                    end_byte_ - first_byte_);
      for (int i = 0; i < kSwizzledRowBytes; i += kChunkBytes, address += kChunkBytes)
        std::memcpy(shared + swizzled_offset(address), line + i, kChunkBytes);
    }
  }

 private:
  bool is_inside(int64_t row) const { return row >= 0 && row < map_.rows && first_byte_ < end_byte_; }

  TensorMap map_;
  int64_t top_;
  int64_t left_, first_byte_, end_byte_;  // In a row of the matrix.
};

}  // namespace

void check_tensor_map(const CUtensorMap& map) { decode_map(map); }
void check_tile(const CUtensorMap& map, int row, int column) {
  [[maybe_unused]] const TileSource tile(map, row, column);
}

void start_tile_copy(void* shared, const CUtensorMap& map, int row, int column, uint64_t* mbarrier) {
  const TileSource source(map, row, column);
  const uint32_t address = address_in_shared_memory(shared);
  if (address % kSwizzledRowBytes != 0) fault("gives TMA a destination that is not a multiple of 128 bytes");
  const SharedRange range{address - kFirstSharedAddress, static_cast<uint32_t>(source.rows() * kSwizzledRowBytes)};
  execute_unwatched([&] {
    const Problem problem = async_proxy().reserve(range);
    if (!problem) source.write_swizzled(async_proxy().staging(), address);
    return problem;
  });
  std::memset(shared, kPoison, range.bytes);  // To ThreadSanitizer, this is the copy's write.
  note_active_thread();
  complete_on_mbarrier(mbarrier, range.offset, range.bytes);
}

}  // namespace floorline::emulator
