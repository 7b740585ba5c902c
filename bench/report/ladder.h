#pragma once

#include "bench/report/printout.h"
#include "bench/result/layer_tree.h"
#include "bench/result/result.h"

namespace floorline {

// By Part: in a waterfall, and over a column.
inline constexpr std::array kPartLabels{
    "framework overhead", "launch overhead", "kernel difference",     "missing fusion",
    "kernel choice",      "padding",         "distance to the floor", "floor"};
inline constexpr std::array kPartHeadings{"framework", "launch",  "kernel diff", "fusion",
                                          "choice",    "padding", "distance",    "floor"};

// A rung, which is a whole time, or a part, which steps down from one level to the next.
struct WaterfallRow : LadderPart {
  std::string label, remarks;
  double from_us = 0, to_us = 0;
  bool is_rung = false;

  std::string interval() const;  // "1.0 to 2.0", if it has one.
};

std::vector<WaterfallRow> waterfall_rows(const Measurement& point);  // It must have a ladder.

struct ModuleTimes : LadderLayer {
  void add(const LadderLayer& other, int times);
  void add_block(const ModuleTimes& other);
};

LayerTree<ModuleTimes> module_tree(const Measurement& point);  // Its ladder's, or else floorline's own.

// Each writes nothing for a point that has no ladder, or no profile of a backward pass.
void write_ladder(const Measurement& point, std::optional<int> depth, Printout& out);
void write_training(const Measurement& point, std::optional<int> depth, Printout& out);

}  // namespace floorline
