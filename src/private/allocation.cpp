// The `new` and `delete` of the private library and of the Python module, which each hides from the rest of the
// process.
//
// Planning or compiling a small program makes hundreds of short lists. The C library keeps only seven freed blocks of a
// size at hand, and finding the rest takes a tenth of the time. So each thread keeps more. They are all still malloc's
// blocks, which lets one be made in libstdc++ and freed here, or the other way round.
#include <dlfcn.h>
#include <malloc.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

#ifndef __SANITIZE_ADDRESS__  // It must see each block freed.

namespace warpsmith {
namespace {

// A host program or a preloaded library may have its own `new` and `delete`. Then libstdc++ calls those, and its blocks
// need not be malloc's. So we keep none, and pass every call on.
struct Replacement {
  void* (*allocate)(std::size_t) = nullptr;  // Null if there is no such pair.
  void (*free)(void*) = nullptr;
};

Replacement find_replacement() {
  constexpr const char* kNew = "_Znwm";
  constexpr const char* kDelete = "_ZdlPv";
  void* const standard = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
  void* const in_use = dlsym(RTLD_DEFAULT, kNew);
  if (standard == nullptr || in_use == nullptr || in_use == dlsym(standard, kNew)) return {};
  return {reinterpret_cast<void* (*)(std::size_t)>(in_use),
          reinterpret_cast<void (*)(void*)>(dlsym(RTLD_DEFAULT, kDelete))};
}

const Replacement& replacement() {
  static const Replacement found = find_replacement();
  return found;
}

bool is_new_replaced() { return replacement().allocate != nullptr; }
void release_block(void* block) { is_new_replaced() ? replacement().free(block) : std::free(block); }

class SpareBlocks {
 public:
  void* take(std::size_t bytes) {
    if (bytes > kLargeStep) [[unlikely]]
      return bytes > kLargest ? fresh(bytes, bytes) : pop(bytes, (bytes + kLargeStep - 1) & -kLargeStep);
    return pop(bytes, in_words(bytes));
  }

  void give(void* block, std::size_t bytes) {
    if (block == nullptr || bytes - 1 >= kLargeStep) [[unlikely]]
      return give_unusual(block, bytes);
    push(block, in_words(bytes));
  }

 private:
  static constexpr std::size_t kSmallStep = sizeof(void*);
  static constexpr std::size_t kLargeStep = 1024;
  static constexpr std::size_t kLargest = 32 * kLargeStep;  // It is also the most bytes that one list keeps.

  struct Block {
    Block* next;
  };

  struct List {
    Block* first = nullptr;
    std::size_t room = 0;  // In bytes. There is none before the lists are opened, or after the thread has closed them.
  };

  struct Opening {
    explicit Opening(SpareBlocks& opened) : spares{opened} { spares.lists_.fill({.room = kLargest}); }
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening() {
      for (List& list : spares.lists_) {
        while (list.first != nullptr) std::free(std::exchange(list.first, list.first->next));
        list.room = 0;
      }
    }

    SpareBlocks& spares;
  };

  List& list_of(std::size_t bytes) {
    return lists_[bytes <= kLargeStep ? bytes / kSmallStep : kLargeStep / kSmallStep + bytes / kLargeStep];
  }

  // Whoever asked malloc for a block, it has whole words.
  static std::size_t in_words(std::size_t bytes) { return (bytes + kSmallStep - 1) & -kSmallStep; }

  void* pop(std::size_t bytes, std::size_t rounded) {
    List& list = list_of(rounded);
    if (list.first == nullptr) return fresh(bytes, rounded);
    list.room += rounded;
    return std::exchange(list.first, list.first->next);
  }

  void push(void* block, std::size_t bytes) {
    List& list = list_of(bytes);
    if (list.room < bytes) return refuse(block);
    list.room -= bytes;
    list.first = new (block) Block{list.first};
  }

  // Only we round a large block up, so it is measured.
  [[gnu::noinline]] void give_unusual(void* block, std::size_t bytes) {
    const std::size_t usable = bytes > kLargest || is_new_replaced() ? 0 : malloc_usable_size(block) & -kLargeStep;
    usable == 0 || usable > kLargest ? release_block(block) : push(block, usable);
  }

  [[gnu::noinline]] static void* fresh(std::size_t bytes, std::size_t rounded) {
    if (is_new_replaced()) return replacement().allocate(bytes);
    void* block = std::malloc(rounded == 0 ? 1 : rounded);
    if (block == nullptr) throw std::bad_alloc{};
    return block;
  }

  // The lists have no destructor themselves, so that no use has to ask whether they exist yet, or still.
  [[gnu::noinline]] void refuse(void* block) {
    release_block(block);
    if (std::exchange(was_opened_, true) || is_new_replaced()) return;
    thread_local const Opening opening{*this};
  }

  std::array<List, kLargeStep / kSmallStep + kLargest / kLargeStep + 1> lists_{};
  bool was_opened_ = false;
};

constinit thread_local SpareBlocks spare_blocks;

// Hides where the address came from, or the compiler would call the loader for it again at each use.
SpareBlocks& own_spare_blocks() {
  SpareBlocks* own = &spare_blocks;
  asm("" : "+r"(own));
  return *own;
}

}  // namespace
}  // namespace warpsmith

[[gnu::noinline]] void* operator new(std::size_t bytes) { return warpsmith::own_spare_blocks().take(bytes); }
[[gnu::noinline]] void operator delete(void* block) noexcept { warpsmith::release_block(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t bytes) noexcept {
  warpsmith::own_spare_blocks().give(block, bytes);
}

#endif
