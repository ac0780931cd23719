// Keeps freed blocks of memory for the next run, since a driver's own free waits for the GPU, and the host's system
// clears each new page. Reuse is safe because a pool serves one stream, whose work is in order. Any thread may use it.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "core/tensor.h"

namespace warpsmith::runtime {

class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  using Allocate = std::function<Tensor(std::int64_t bytes)>;

  // Which idle blocks can serve a request.
  enum class Fit : std::uint8_t {
    kSameSize,
    // For short loans. A new block replaces a smaller one, so there are only as many as have been lent at once.
    kAnyLarger,
  };

  // Past `most_idle_bytes`, the blocks that have been idle longest are freed.
  BlockPool(Allocate allocate, std::int64_t most_idle_bytes, Fit fit = Fit::kSameSize)
      : allocate_{std::move(allocate)}, most_idle_bytes_{most_idle_bytes}, fit_{fit} {}

  // The tensor keeps the pool alive, and its block comes back when its last copy goes.
  Tensor take(DType dtype, Shape shape);

  void free_idle_blocks();

 private:
  using Blocks = std::list<Tensor>;

  Blocks reuse(std::int64_t bytes);
  void keep(Blocks block);

  const Allocate allocate_;
  const std::int64_t most_idle_bytes_;
  const Fit fit_;
  Blocks idle_;                                            // Oldest first.
  std::multimap<std::int64_t, Blocks::iterator> by_size_;  // Likewise, within a size.
  std::int64_t idle_bytes_ = 0;
};

}  // namespace warpsmith::runtime
