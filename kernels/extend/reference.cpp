#include "kernels/extend/extend.h"

namespace floorline {

std::vector<double> reference(const Extend& op) {
  std::vector<double> y;
  y.reserve(int64_t{op.y.rows} * op.y.width);
  for (int row = 0; row < op.y.rows; ++row) {
    const int32_t* parent = op.x.row<int32_t>(op.parents ? op.parents.index(row) : row);
    y.insert(y.end(), parent, parent + op.y.width);
    y[int64_t{row} * op.y.width + op.positions.index(row)] = op.values ? op.values.index(row) : row;
  }
  return y;
}

}  // namespace floorline
