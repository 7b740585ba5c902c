#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <utility>

namespace floorline {

// A small cache that drops what was used longest ago. A hit allocates nothing, and entries do not move.
template <typename Key, typename Value, size_t kCapacity>
class LruCache {
 public:
  template <typename Make>
  Value& find_or_make(const Key& key, const Make& make) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > kCapacity) entries_.pop_back();
    }
    return entries_.front().second;
  }

  void clear() { entries_.clear(); }

 private:
  using Entry = std::pair<Key, Value>;
  std::list<Entry> entries_;
};

}  // namespace floorline
