// A lazy array with NumPy's memory model: a strided view of a storage, which other views may share and write.
//
// A storage is *pending* while its contents are only a node, and *settled* once it has memory. It has its layout from
// the start, so views are made in the same way before and after.
#pragma once

#include <memory>

#include "lazy/node.h"

namespace warpsmith::lazy {

// The device that an array says it is on.
struct Home {
  enum class Kind : std::uint8_t { kCpu, kEmulator, kReference, kCuda };

  bool operator==(const Home&) const = default;
  std::string name() const;  // Such as "cpu" or "cuda:0".
  Place place() const { return kind == Kind::kCuda ? Place::kGpu : Place::kHost; }

  Kind kind = Kind::kCpu;
  int gpu = 0;
};

// Who else can reach a storage's memory.
enum class Tenure : std::uint8_t {
  kOwned,   // Nobody, unless it is exported.
  kLent,    // Its owner, who sees each write at once, but does not write until the loan ends.
  kShared,  // Others, who may read and write at any time.
};

// The memory that one call of a fused function has been lent. Its arguments may overlap, so they share one buffer.
struct Loan : Counted<Loan> {
  Loan() { buffer->has_owner = true; }

  BufferPtr buffer = make_ref<Buffer>();
  bool has_ended = false;
};

struct Storage : Counted<Storage> {
  Storage(DType type, LayoutPtr whole, Home where) : dtype{type}, layout{std::move(whole)}, home{where} {}
  ~Storage() { release_memory(); }

  std::int64_t bytes() const { return layout->size * size_of(dtype); }
  bool is_settled() const { return memory != nullptr; }
  bool is_private() const { return tenure == Tenure::kOwned && exported.expired(); }
  bool is_volatile() const { return tenure == Tenure::kShared || !exported.expired() || (loan && loan->has_ended); }

  void settle(RegionPtr region, BufferPtr holder);
  void release_memory();

  DType dtype;
  LayoutPtr layout;  // Dense, unless the memory is somebody else's.
  Home home;
  Tenure tenure = Tenure::kOwned;

  NodePtr value;  // It has the layout's shape.

  RegionPtr memory;
  BufferPtr buffer;
  Ref<const Loan> loan;
  std::weak_ptr<const void> exported;  // Every tensor that another library holds keeps this alive.

  // Unlike its address, this is never another's.
  static std::uint64_t count_made;
  const std::uint64_t serial = count_made++;
};

struct Array {
  explicit Array(Ref<Storage> whole) : storage{std::move(whole)}, dtype{storage->dtype}, layout{storage->layout} {}
  Array(Ref<Storage> whole, DType type, LayoutPtr lies, std::int64_t first)
      : storage{std::move(whole)}, dtype{type}, layout{std::move(lies)}, offset{first} {}

  // A storage of its own for the node, which is laid out as given.
  static Array of(NodePtr value, LayoutPtr layout, Home home);
  static Array of_number(const Number& number, DType dtype, Home home = {});

  // A loan is for any memory that may overlap what was lent.
  static Array of_region(RegionPtr region, Home home, Tenure tenure, const Loan* loan = nullptr);

  const Shape& shape() const { return layout->shape; }
  bool is_whole() const;
  bool has_elements_of(const Array& other) const;

  // Its place in a region that is laid out as the storage is.
  RegionPtr part_of(const RegionPtr& whole) const;

  Ref<Storage> storage;
  DType dtype;  // Where it is not the storage's, the same bytes are read as this type.
  LayoutPtr layout;
  std::int64_t offset = 0;  // In bytes.
};

// As a number, one element keeps no memory alive and is passed to a kernel by value. Null if it cannot be one.
NodePtr as_number(const Region& element);

}  // namespace warpsmith::lazy
