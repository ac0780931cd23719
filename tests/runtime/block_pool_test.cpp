#include "runtime/block_pool.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace warpsmith::runtime {
namespace {

class CountedPool {
 public:
  explicit CountedPool(BlockPool::Fit fit)
      : pool_{std::make_shared<BlockPool>([this](std::int64_t bytes) { return allocate(bytes); }, 1 << 20, fit)} {}

  Tensor take(std::int64_t bytes) { return pool_->take(DType::kU8, {bytes}); }

  // The size of each block that has been allocated, or 0 if it has been freed.
  Shape sizes() const {
    Shape sizes;
    for (const auto& block : blocks_) sizes.push_back(block.expired() ? 0 : block.lock()->size());
    return sizes;
  }

 private:
  Tensor allocate(std::int64_t bytes) {
    const auto block = std::make_shared<Tensor>(Tensor::uninitialized(DType::kU8, {bytes}));
    blocks_.emplace_back(block);
    return Tensor::view(block->data(), DType::kU8, {bytes}, {}, block);
  }

  std::vector<std::weak_ptr<Tensor>> blocks_;
  std::shared_ptr<BlockPool> pool_;
};

TEST(BlockPool, KeepsABlockOfEachSize) {
  CountedPool pool{BlockPool::Fit::kSameSize};
  for (const std::int64_t bytes : {2048, 1024, 4096, 1000, 2048}) pool.take(bytes);
  EXPECT_EQ(pool.sizes(), (Shape{2048, 1024, 4096}));
}

TEST(BlockPool, ALargerBlockOfScratchReplacesOneAndServesSmallerRequests) {
  CountedPool pool{BlockPool::Fit::kAnyLarger};
  for (const std::int64_t bytes : {2048, 1024, 4096, 1000, 2048}) EXPECT_EQ(pool.take(bytes).size(), bytes);
  EXPECT_EQ(pool.sizes(), (Shape{0, 4096}));
}

TEST(BlockPool, LoansOfScratchThatOverlapGetTheLeastBlocksThatServe) {
  CountedPool pool{BlockPool::Fit::kAnyLarger};
  {
    const Tensor large = pool.take(4096);
    EXPECT_NE(pool.take(1024).data(), large.data());
  }
  const Tensor small = pool.take(512);
  pool.take(4096);
  EXPECT_EQ(pool.sizes(), (Shape{4096, 1024}));
}

}  // namespace
}  // namespace warpsmith::runtime
