#include "core/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/cancellation.h"
#include "core/errors.h"
#include "core/fail.h"

namespace warpsmith {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

#if defined(__SANITIZE_ADDRESS__)
constexpr std::size_t kMostBytesWithSlack = 0;  // Slack would hide an overrun.
#else
constexpr std::size_t kMostBytesWithSlack = 2 * kHugePage;
#endif

// Puts a shared_ptr's counts at the start of the memory that it owns, which saves an allocation.
template <typename T>
struct CountsInFront {
  using value_type = T;

  explicit CountsInFront(void* block) : memory{block} {}
  template <typename Other>
  CountsInFront(const CountsInFront<Other>& other) : memory{other.memory} {}

  T* allocate(std::size_t /*one*/) const {
    static_assert(sizeof(T) <= kCacheLine);
    return static_cast<T*>(memory);
  }
  void deallocate(T* /*counts*/, std::size_t /*one*/) const { std::free(memory); }
  bool operator==(const CountsInFront&) const = default;

  void* memory;
};

// It points to the start of a cache line, or is null. Most tensors take slack to align in, since posix_memalign costs
// several times what malloc does. Large ones ask for huge pages, which makes touching them for the first time several
// times quicker.
std::shared_ptr<void> allocate_aligned(std::size_t bytes) {
  if (bytes < kMostBytesWithSlack) {
    auto* memory = static_cast<std::byte*>(std::malloc(bytes + 2 * kCacheLine));
    if (memory == nullptr) return nullptr;
    std::byte* first = memory + kCacheLine + -reinterpret_cast<std::uintptr_t>(memory) % kCacheLine;
    return {first, [](void* /*first*/) {}, CountsInFront<std::byte>{memory}};
  }
  const std::size_t alignment = bytes >= 2 * kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, std::free};
}

void require_on_host(const Tensor& tensor) {
  if (tensor.place() == Place::kHost) return;
  fail(errors::kBadAccess, "this {} is on the GPU; download it before reading it", describe(tensor));
}

void copy_axis(const Tensor& to, const Tensor& from, std::size_t axis, std::byte* target, const std::byte* source) {
  const std::int64_t element = size_of(to.dtype());
  if (axis == to.rank()) {
    std::memcpy(target, source, element);
  } else if (axis + 1 == to.rank() && to.strides()[axis] == 1 && from.strides()[axis] == 1) {
    std::memcpy(target, source, element * to.shape()[axis]);
  } else {
    for (std::int64_t i = 0; i < to.shape()[axis]; ++i) {
      copy_axis(to, from, axis + 1, target + i * to.strides()[axis] * element,
                source + i * from.strides()[axis] * element);
      if (axis + 2 == to.rank() || i % 4096 == 4095) cancellation_point(to.shape().back());
    }
  }
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  if (shape.size() > kMaxRank) fail(errors::kBadShape, "a shape has {} axes; the most is {}", shape.size(), kMaxRank);
  // Zero lengths are left out of the product so that the strides of an empty tensor cannot overflow either.
  std::int64_t count = 1;
  for (const std::int64_t length : shape) {
    if (length < 0) fail(errors::kBadShape, "the shape [{}] has a negative length", join(shape, ","));
    if (length > 0 && (__builtin_mul_overflow(count, length, &count) || count > kMaxElements)) {
      fail(errors::kBadShape, "the shape [{}] has more than 2^56 elements", join(shape, ","));
    }
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? count : 0;
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  const std::size_t bytes = static_cast<std::size_t>(element_count(shape)) * size_of(dtype);
  std::shared_ptr<void> memory = allocate_aligned(bytes);
  if (memory == nullptr) {
    fail(errors::kOutOfMemory, "{} needs {} bytes, which is more than there is", describe(dtype, shape), bytes);
  }
  void* first = memory.get();
  return view(first, dtype, std::move(shape), {}, std::move(memory));
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::memset(tensor.data(), 0, tensor.size_bytes());
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
  const std::size_t needed = static_cast<std::size_t>(element_count(shape)) * size_of(dtype);
  if (bytes.size() != needed) {
    fail(errors::kBadShape, "{} takes {} bytes, but {} were given", describe(dtype, shape), needed, bytes.size());
  }
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::copy(bytes.begin(), bytes.end(), tensor.data());
  return tensor;
}

Tensor Tensor::view(void* data, DType dtype, Shape shape, Strides strides, std::shared_ptr<const void> owner,
                    Place place) {
  // A default Tensor would allocate a shape and strides, only to have them replaced.
  static const Tensor& kScalar = *[] {
    auto* scalar = new Tensor;
    scalar->shape_.clear();
    scalar->strides_.clear();
    return scalar;
  }();
  Tensor tensor = kScalar;
  tensor.size_ = element_count(shape);
  if (strides.empty()) strides = row_major_strides(shape);
  if (strides.size() != shape.size()) {
    fail(errors::kBadShape, "{} needs {} strides, not {}", describe(dtype, shape), shape.size(), strides.size());
  }
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) != 0) {
    fail(errors::kBadAccess, "the address of {} must be a multiple of {}", describe(dtype, shape), size_of(dtype));
  }
  tensor.owner_ = std::move(owner);
  tensor.data_ = static_cast<std::byte*>(data);
  tensor.shape_ = std::move(shape);
  tensor.strides_ = std::move(strides);
  tensor.dtype_ = dtype;
  tensor.place_ = place;
  return tensor;
}

Tensor Tensor::restrided(Shape shape, Strides strides, std::int64_t offset) const {
  return view(data_ + offset * size_of(dtype_), dtype_, std::move(shape), std::move(strides), owner_, place_);
}

std::span<std::byte> Tensor::footprint() const {
  if (size_ == 0) return {};
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    (strides_[axis] < 0 ? lowest : highest) += (shape_[axis] - 1) * strides_[axis];
  }
  return {data_ + lowest * size_of(dtype_), data_ + (highest + 1) * size_of(dtype_)};
}

bool Tensor::is_row_major() const {
  std::int64_t expected = 1;
  for (std::size_t axis = rank(); size_ != 0 && axis-- > 0;) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

Tensor Tensor::row_major() const { return is_row_major() ? *this : clone(); }

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(dtype_, shape_);
  copy.copy_from(*this);
  return copy;
}

void Tensor::copy_from(const Tensor& source) const {
  require_on_host(*this);
  require_on_host(source);
  if (source.dtype_ != dtype_ || source.shape_ != shape_) {
    fail(errors::kBadShape, "cannot copy {} into {}; they must be alike", describe(source), describe(*this));
  }
  if (size_ == 0) return;
  if (is_row_major() && source.is_row_major()) {
    std::memcpy(data_, source.data_, size_bytes());
  } else {
    copy_axis(*this, source, 0, data_, source.data_);
  }
}

std::span<std::byte> Tensor::bytes() const {
  require_on_host(*this);
  if (!is_row_major()) fail(errors::kBadAccess, "this {} is strided; call row_major() first", describe(*this));
  return {data_, size_bytes()};
}

void Tensor::require_readable_as(DType wanted) const {
  if (wanted == dtype_ || (wanted == DType::kU16 && is_half(dtype_))) return;
  fail(errors::kBadAccess, "this {} cannot be read as {}", describe(*this), name_of(wanted));
}

std::string describe(DType dtype, const Shape& shape) { return strf("{}[{}]", name_of(dtype), join(shape, ",")); }

bool same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  return a.size() == 0 || std::memcmp(a.row_major().bytes().data(), b.row_major().bytes().data(), a.size_bytes()) == 0;
}

}  // namespace warpsmith
