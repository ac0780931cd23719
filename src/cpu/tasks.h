// How a run is shared among threads: a grid of tasks, and memory for each thread to work in.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <vector>

#include "core/cancellation.h"
#include "core/stack_arena.h"
#include "core/thread_pool.h"
#include "cpu/routines.h"

namespace warpsmith::cpu {

// A rectangle of a loop's indices. The columns are the last axis; the rows are all the others, in row-major order.
struct Block {
  std::int64_t row = 0;
  std::int64_t rows = 1;
  std::int64_t column = 0;
  std::int64_t columns = 1;

  std::int64_t count() const { return rows * columns; }
};

struct Extent {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};

// Some groups of rows, one after another, each cut into tiles. No tile spans two groups.
struct Grid {
  std::int64_t groups = 1;
  Extent group;
  Extent tile;
  std::int64_t first_row = 0;
  std::int64_t first_column = 0;

  std::int64_t down() const { return divide_up(group.rows, tile.rows); }
  std::int64_t across() const { return divide_up(group.columns, tile.columns); }
  std::int64_t count() const { return groups * down() * across(); }

  Block at(std::int64_t index) const {
    const std::int64_t band = index / across();
    const std::int64_t row = band % down() * tile.rows;
    const std::int64_t column = index % across() * tile.columns;
    return {first_row + band / down() * group.rows + row, std::min(tile.rows, group.rows - row), first_column + column,
            std::min(tile.columns, group.columns - column)};
  }
};

// How many of the threads on offer (0 for the default) are worth waking for so many operations on single values.
int useful_threads(double operations, int threads);

// Each thread that takes part makes one Worker from `arguments`, and calls its run(Block) for the tiles it takes.
template <typename Worker, typename... Arguments>
void run_tiles(const Grid& grid, int threads, const Arguments&... arguments) {
  const std::int64_t count = grid.count();
  std::atomic<std::int64_t> next = 0;
  parallel_for(std::min<std::int64_t>(count, threads), threads, [&](std::int64_t /*thread*/) {
    std::int64_t index = next++;
    if (index >= count) return;
    Worker worker(arguments...);
    for (; index < count; index = next++) worker.run(grid.at(index));
  });
}

// The same, but each thread starts on a stretch of its own, which it may find in its caches from the last call, and
// then helps others.
template <typename Worker, typename... Arguments>
void run_stretches(const Grid& grid, int threads, std::int64_t tile_operations, const Arguments&... arguments) {
  const std::int64_t count = grid.count();
  if (count <= threads) {
    return parallel_for(count, threads, [&](std::int64_t index) {
      cancellation_point(tile_operations);
      Worker(arguments...).run(grid.at(index));
    });
  }
  struct alignas(kCacheLine) Stretch {
    std::atomic<std::int64_t> taken = 0;
  };
  StackArena arena;  // An aligned `new` would cost more than waking a thread that spins.
  std::pmr::vector<Stretch> stretches(threads, &arena);
  parallel_for(threads, threads, [&](std::int64_t own) {
    Worker worker(arguments...);
    for (int turn = 0; turn < threads; ++turn) {
      const std::int64_t stretch = (own + turn) % threads;
      const std::int64_t first = divide_up(count * stretch, threads);
      const std::int64_t length = divide_up(count * (stretch + 1), threads) - first;
      std::atomic<std::int64_t>& taken = stretches[stretch].taken;
      for (std::int64_t next = 0; taken < length && (next = taken++) < length;) {
        worker.run(grid.at(first + next));
        cancellation_point(tile_operations);
      }
    }
  });
}

// For work that keeps nothing from one tile to the next, these two take a function of a Block in place of a Worker.
template <typename Run>
struct StatelessWorker {
  explicit StatelessWorker(const Run& function) : run(function) {}
  const Run& run;
};

template <std::invocable<Block> Run>
void for_each_tile(const Grid& grid, int threads, const Run& run) {
  run_tiles<StatelessWorker<Run>>(grid, threads, run);
}

template <std::invocable<Block> Run>
void for_each_tile_by_stretches(const Grid& grid, int threads, std::int64_t tile_operations, const Run& run) {
  run_stretches<StatelessWorker<Run>>(grid, threads, tile_operations, run);
}

// Uninitialised memory that starts a cache line.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);

  std::byte* bytes() const { return first_; }
  template <typename T>
  T* values() const {
    return reinterpret_cast<T*>(first_);
  }
  float* floats() const { return values<float>(); }

 private:
  // An allocator that is told the size can reuse the block at once.
  struct Free {
    void operator()(std::byte* block) const { std::allocator<std::byte>{}.deallocate(block, bytes); }
    std::size_t bytes;
  };

  std::unique_ptr<std::byte, Free> memory_;
  std::byte* first_;
};

// Uninitialised memory that grows to what is asked of it, and then forgets what it held.
class GrowingScratch {
 public:
  template <typename T>
  T* room_for(std::int64_t count) {
    if (!memory_ || count * sizeof(T) > bytes_) memory_.emplace(bytes_ = count * sizeof(T));
    return reinterpret_cast<T*>(memory_.value().bytes());
  }

 private:
  std::optional<Scratch> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace warpsmith::cpu
