// The emulated device's memory. A device address is a host address.
//
// Mistakes are made to show. A new allocation is full of NaNs, a gap follows it, and its addresses are not used again
// until all others have been. The host gets a SIGSEGV if it touches device memory, or any that has been freed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sass/emulator/emulator.h"

namespace warpsmith::exec {

enum class MemoryKind : std::uint8_t {
  kDevice,
  kManaged,
  kPinned,
  // The bytes of these belong to another: the program, or a module.
  kRegistered,
  kVariable,
  kManagedVariable,
};

struct Allocation {
  std::string name;  // For reports.
  MemoryKind kind = MemoryKind::kDevice;
  std::span<std::byte> bytes;
  bool is_constant = false;               // Only the host may write it.
  unsigned flags = 0;                     // As the program gave them.
  const void* pool = nullptr;             // That it came from, if any.
  std::shared_ptr<std::uint8_t> written;  // As in a Region. Null if all counts as written.

  bool is_on_device() const { return kind == MemoryKind::kDevice || kind == MemoryKind::kVariable; }
  bool is_managed() const { return kind == MemoryKind::kManaged || kind == MemoryKind::kManagedVariable; }
};

// Lets this process touch some device memory for a while. Two must not overlap, unless they end together.
class Unlocked {
 public:
  explicit Unlocked(std::span<const std::byte> bytes);
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  std::span<std::byte> pages_;
};

class Memory {
 public:
  Memory(std::size_t capacity, bool tracks_writes);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  std::size_t capacity() const { return capacity_; }
  std::size_t used() const { return used_; }
  const std::map<const std::byte*, Allocation>& allocations() const { return allocations_; }

  Allocation& allocate(std::string name, MemoryKind kind, std::size_t size);

  // Takes in bytes that belong to another, or brings a released allocation back at its old address.
  Allocation& add(Allocation allocation);

  // The allocation that begins there. It is a misuse if none does.
  const Allocation& starting_at(const void* address) const;
  void release(const void* address);

  // The first that has any of the bytes, or null.
  const Allocation* find(const void* address, std::size_t size = 1) const;

  // Whether only an allocation could make the address valid. All other addresses are the host's.
  bool owns(const void* address) const;

  // Such as "byte 16 of 'cudaMalloc #2', which has been freed".
  std::string describe(const void* address) const;

  // The same, but empty where the nearest live allocation says it all.
  std::string describe_stray(const void* address) const;

  // From the first allocation of device memory to the last.
  std::span<const std::byte> device_span() const;

  std::vector<emulator::Region> regions() const;

 private:
  struct Arena {
    std::span<std::byte> addresses;
    std::size_t next = 0;
  };

  std::byte* place(Arena& arena, std::size_t size);
  void fill_with_garbage(std::span<std::byte> pages);
  const Allocation* nearest(const void* address) const;

  std::size_t capacity_;
  bool tracks_writes_;
  std::size_t used_ = 0;
  std::span<std::byte> reserved_;
  Arena device_;
  Arena shared_with_host_;
  int garbage_file_ = -1;
  std::map<const std::byte*, Allocation> allocations_;
  std::deque<Allocation> freed_;  // The latest, newest first.
};

}  // namespace warpsmith::exec
