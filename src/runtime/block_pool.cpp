#include "runtime/block_pool.h"

#include <algorithm>
#include <bit>

#include "core/rounding.h"
#include "runtime/locks.h"

namespace warpsmith::runtime {
namespace {

// Rounds up by at most an eighth, so that a length that keeps changing still finds blocks.
std::int64_t size_class(std::int64_t bytes) {
  const auto step = std::max<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 8, 512);
  return std::max(round_up(bytes, step), step);
}

}  // namespace

// A block travels as a list of one, so that its node is allocated only once.
Tensor BlockPool::take(DType dtype, Shape shape) {
  struct Loan {
    std::shared_ptr<BlockPool> pool;
    Blocks block;
    ~Loan() { pool->keep(std::move(block)); }
  };
  const std::int64_t bytes = size_class(element_count(shape) * size_of(dtype));
  Blocks block = reuse(bytes);
  if (!block.empty() && block.front().size() < bytes) block.clear();
  if (block.empty()) block.push_back(allocate_(bytes));
  const auto loan = std::make_shared<Loan>();
  loan->pool = shared_from_this();
  loan->block = std::move(block);
  const Tensor& lent = loan->block.front();
  return Tensor::view(lent.data(), dtype, std::move(shape), {}, loan, lent.place());
}

// The newest of its size is taken, so that any surplus grows old and is freed. With Fit::kAnyLarger that size is the
// least that serves, or else the greatest, which the caller replaces.
BlockPool::Blocks BlockPool::reuse(std::int64_t bytes) {
  Blocks block;
  const std::scoped_lock lock{brief_mutex(this)};
  if (fit_ == Fit::kAnyLarger && !by_size_.empty()) {
    bytes = by_size_.lower_bound(std::min(bytes, by_size_.rbegin()->first))->first;
  }
  auto found = by_size_.upper_bound(bytes);
  if (found == by_size_.begin() || (--found)->first != bytes) return block;
  block.splice(block.end(), idle_, found->second);
  by_size_.erase(found);
  idle_bytes_ -= bytes;
  return block;
}

void BlockPool::keep(Blocks block) {
  const std::int64_t bytes = block.front().size();
  if (bytes > most_idle_bytes_) return;
  Blocks evicted;  // Outlives the lock, since freeing waits for the GPU.
  const std::scoped_lock lock{brief_mutex(this)};
  by_size_.emplace(bytes, block.begin());
  idle_.splice(idle_.end(), block);
  idle_bytes_ += bytes;
  while (idle_bytes_ > most_idle_bytes_) {
    idle_bytes_ -= idle_.front().size();
    by_size_.erase(by_size_.lower_bound(idle_.front().size()));
    evicted.splice(evicted.end(), idle_, idle_.begin());
  }
}

void BlockPool::free_idle_blocks() {
  Blocks evicted;
  const std::scoped_lock lock{brief_mutex(this)};
  evicted.swap(idle_);
  by_size_.clear();
  idle_bytes_ = 0;
}

}  // namespace warpsmith::runtime
