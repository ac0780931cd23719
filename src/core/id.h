// An index into one kind of list. It can be used wherever an int can, but no int and no other kind of index becomes one
// by itself, so passing a stage for a value, or a value for a buffer, fails the build.
#pragma once

#include <cstddef>
#include <functional>

namespace warpsmith {

template <typename Item>
class Id {
 public:
  constexpr Id() = default;  // Of nothing.
  constexpr explicit Id(std::ptrdiff_t index) : index_{static_cast<int>(index)} {}

  constexpr bool exists() const { return index_ >= 0; }
  constexpr operator int() const { return index_; }
  explicit operator bool() const = delete;  // It would be false for the first item.

  friend constexpr int format_as(Id id) { return id; }  // For {fmt}.

  constexpr Id& operator++() { return *this = Id{index_ + 1}; }
  constexpr Id& operator--() { return *this = Id{index_ - 1}; }

 private:
  int index_ = -1;
};

}  // namespace warpsmith

template <typename Item>
struct std::hash<warpsmith::Id<Item>> : std::hash<int> {};
