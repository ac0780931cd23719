// Memory for the small objects and lists that each operation makes. The lock that guards the arrays guards this too, so
// a freed block is simply kept for the next of its size. That takes a few instructions in line, where any allocator
// for all threads takes a call.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace warpsmith::lazy {

class Spares {
 public:
  static void* take(std::size_t bytes) {
    if (bytes > kMostBytes) return ::operator new(bytes);
    Shelf& shelf = shelves_[steps_in(bytes)];
    if (shelf.first == nullptr) return ::operator new(steps_in(bytes) * kStep);
    Block* const block = shelf.first;
    shelf = {block->next, shelf.count - 1};
    return block;
  }

  static void give_back(void* memory, std::size_t bytes) {
    if (bytes > kMostBytes || shelves_[steps_in(bytes)].count == kMostOnAShelf) return ::operator delete(memory);
    Shelf& shelf = shelves_[steps_in(bytes)];
    shelf = {new (memory) Block{shelf.first}, shelf.count + 1};
  }

 private:
  struct Block {
    Block* next;
  };

  struct Shelf {
    Block* first;
    std::size_t count;
  };

  static constexpr std::size_t kStep = 16;
  static constexpr std::size_t kMostBytes = 512;
  static constexpr std::size_t kMostOnAShelf = 1024;

  static constexpr std::size_t steps_in(std::size_t bytes) { return (bytes + kStep - 1) / kStep; }

  static Shelf shelves_[kMostBytes / kStep + 1];
};

template <typename T>
struct SpareAllocator {
  using value_type = T;

  SpareAllocator() = default;
  template <typename Other>
  SpareAllocator(const SpareAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) const { return static_cast<T*>(Spares::take(count * sizeof(T))); }
  void deallocate(T* items, std::size_t count) const { Spares::give_back(items, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const SpareAllocator&) const = default;
};

template <typename T>
using List = std::vector<T, SpareAllocator<T>>;

}  // namespace warpsmith::lazy
