#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "engine/passes/place.h"

namespace floorline {

// At which offsets a buffer of one size cannot start, while which nodes run. A backward pass keeps every layer's
// buffers alive at once, so a search must not visit them one by one. This is a segment tree over the nodes, in which
// neighbouring buffers count as one.
class Occupancy {
 public:
  Occupancy(size_t nodes, size_t gap_bytes);

  void take(const Lifetime& buffer, size_t offset);

  // The lowest offset, from `start` on, at which gap_bytes are free for the buffer's whole life.
  size_t lowest_gap(const Lifetime& buffer, size_t start);

 private:
  // Offsets, as ranges that do not touch.
  class Blocked {
   public:
    void add(size_t begin, size_t end);
    size_t next_free(size_t offset) const;

   private:
    std::map<size_t, size_t> begins_;  // By their ends.
  };

  // A span of nodes. Span i splits into 2i and 2i + 1, and the second half of them are single nodes.
  struct Span {
    Blocked throughout;
    Blocked at_times;  // Also has what is in the spans that it splits into.
  };

  // The two spans of one length that hold a life's first and last nodes.
  using Ends = std::pair<size_t, size_t>;

  // What a life meets among the spans of one length.
  struct Level {
    std::vector<const Blocked*> own;
    Blocked* known = nullptr;
  };

  Ends ends_of(const Lifetime& buffer) const;
  static size_t search(std::span<const Level> levels, size_t start);

  size_t gap_bytes_;
  std::vector<Span> spans_;

  // What searches have skipped at a level and those above it. Where two spans' buffers alternate in memory, only the
  // first search steps through them.
  std::map<Ends, Blocked> known_;
};

}  // namespace floorline
