// Keeps the most recently used values under keys of bytes. The caller guards it.
#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace warpsmith {

template <typename Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_{capacity} {}

  // Null if it is absent. The pointer lasts until the next `add`.
  const Value* find(std::string_view key) {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
    return &found->second->second;
  }

  // A key that is present keeps its value.
  void add(std::string_view key, Value value) {
    if (by_key_.contains(key)) return;
    by_recency_.emplace_front(key, std::move(value));
    by_key_.emplace(by_recency_.front().first, by_recency_.begin());
    if (by_recency_.size() <= capacity_) return;
    // Its destructor may use the cache, so it leaves both containers first.
    [[maybe_unused]] const Value dropped = std::move(by_recency_.back().second);
    by_key_.erase(by_recency_.back().first);
    by_recency_.pop_back();
  }

 private:
  using Entries = std::list<std::pair<std::string, Value>>;

  std::size_t capacity_;
  Entries by_recency_;
  std::unordered_map<std::string_view, typename Entries::iterator> by_key_;
};

// Adds the bytes of values that have no padding to a key.
template <typename Key, typename... Values>
void append_bytes(Key& key, const Values&... values) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer stands for the object's identity.
  (key.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

}  // namespace warpsmith
