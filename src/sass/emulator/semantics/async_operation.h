// One asynchronous operation: a bulk or tensor copy, a remote store, or a warpgroup's product.
//
// It takes effect as it issues, and the race detector sees to it that nothing can tell. Until a thread knows that it is
// over, that thread may not touch what it writes, nor write what it reads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/stream.h"

namespace warpsmith::emulator {

// The same byte of shared memory in the block of another rank, or in the running one.
constexpr std::uint32_t address_in_rank(int rank, std::uint32_t address) {
  return static_cast<std::uint32_t>(rank) << kRankShift | address % (1U << kRankShift);
}
inline std::uint32_t own_address(const Issue& issue, std::uint32_t address) {
  return address_in_rank(issue.block.rank(), address);
}

// Where some bytes at an address in the cluster are in Cluster::shared. Faults if they are not all there.
std::uint32_t shared_place(const Issue& issue, int lane, std::uint32_t address, std::uint64_t size, Use use);

// Faults unless the address is a multiple of the alignment. `what` is such as "its shared address".
void require_aligned(int lane, const char* what, std::uint64_t address, std::uint32_t alignment);

// Starts a memory instruction, and gives its access by one lane. Only with the checks on.
Visit next_visit(const Issue& issue, int lane);

class AsyncOperation {
 public:
  // One that the warp will wait for by its group.
  AsyncOperation(const Issue& issue, Stream stream);

  // One whose end an mbarrier will tell of.
  AsyncOperation(const Issue& issue, int lane, Mbarrier& mbarrier, bool through_proxy = true);

  // Each checks an access and gives its host address. A write gives its `data`, which is then stored.
  std::byte* shared(std::uint32_t address, std::uint32_t size, Use use, const std::byte* data = nullptr) const {
    return in_cluster(own_address(issue_, address), size, use, data);
  }
  std::byte* in_cluster(std::uint32_t address, std::uint32_t size, Use use, const std::byte* data = nullptr) const;
  std::byte* global(std::uint64_t address, std::uint32_t size, Use use, const std::byte* data = nullptr) const;

  // Reads 16 bytes at each of these addresses of the block's shared memory, which are multiples of 16.
  void gather_shared(const Words& addresses, int count, std::byte* to) const;

  Time time() const { return visit_.time; }

 private:
  std::byte* access(Probe probe, bool watched, std::byte* host, Use use, const std::byte* data) const;

  const Issue& issue_;
  Races* races_;
  int lane_;
  Stream stream_;
  bool through_proxy_ = true;
  Visit visit_;
};

// The warp has waited for all that the stream began up to this time.
inline void finish_async(const Issue& issue, Stream stream, Time time) {
  if (Races* races = issue.block.races()) races->finish(issue.warp.id, stream, time);
}

// Faults unless the bytes lie in global memory that allows the use.
std::byte* global_place(const Issue& issue, int lane, std::uint64_t address, std::uint32_t size, Use use);

}  // namespace warpsmith::emulator
