// Allocating and freeing memory of every kind, and asking about it.
#include <algorithm>
#include <utility>

#include "core/rounding.h"
#include "exec/cudart/operations.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

constexpr std::size_t kRowAlignment = 512;

// cudaPointerAttributes, without what CUDA 13 reserves after it.
struct PointerAttributes {
  enum class Type : int { kUnregistered, kHost, kDevice, kManaged };

  Type type = Type::kUnregistered;
  int device = -2;
  const void* on_device = nullptr;
  const void* on_host = nullptr;
};

// cudaMemPoolAttr.
enum class PoolAttribute : int { kFirstPolicy = 1, kThreshold = 4, kReserved, kMostReserved, kUsed, kMostUsed };

std::string next_allocation_name(Session& session) {
  std::string name = strf("{} #{}", call_name(), ++session.allocation_count);
  session.reporter.note_allocation(name);
  return name;
}

// The runtime gives a null pointer for no bytes.
Allocation* allocate(Session& session, void** pointer, MemoryKind kind, std::size_t size) {
  Memory& memory = session.device.memory;
  at(pointer) = nullptr;
  session.is_winding_up = false;
  if (size == 0 && call_name().starts_with("cuda")) return nullptr;
  if (size > memory.capacity() - memory.used()) session.device.streams.queue.finish_all();  // It may free some.
  Allocation& allocation = memory.allocate(next_allocation_name(session), kind, size);
  *pointer = allocation.bytes.data();
  return &allocation;
}

void allocate_now(Session& session, void** pointer, MemoryKind kind, std::size_t size, unsigned flags = 0) {
  session.captures.before_potentially_unsafe_call();
  if (Allocation* allocation = allocate(session, pointer, kind, size)) allocation->flags = flags;
}

const Allocation& to_be_freed(const Memory& memory, const void* pointer, std::initializer_list<MemoryKind> kinds) {
  const Allocation& allocation = memory.starting_at(pointer);
  if (std::ranges::find(kinds, allocation.kind) == kinds.end()) {
    misuse(Status::kInvalidValue, "this is not the call that frees '{}'", allocation.name);
  }
  return allocation;
}

Status free_now(const char* name, const void* pointer, std::initializer_list<MemoryKind> kinds) {
  return enter(name, [&](Session& session) {
    if (pointer == nullptr) return;
    session.captures.before_potentially_unsafe_call();
    session.device.streams.queue.finish_all();
    session.reporter.note_free(to_be_freed(session.device.memory, pointer, kinds).name);
    session.device.memory.release(pointer);
  });
}

// The size of an array, or the most that there is if it would overflow.
std::size_t product_of(std::size_t a, std::size_t b) { return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b; }

void allocate_rows(Session& session, void** pointer, std::size_t& pitch, std::size_t width, std::size_t rows) {
  pitch = round_up(std::min(width, SIZE_MAX / 4), kRowAlignment);
  allocate_now(session, pointer, MemoryKind::kDevice, product_of(pitch, rows));
}

std::uint64_t used_of_pool(const Session& session, Handle pool) {
  std::uint64_t used = 0;
  for (const auto& [start, allocation] : session.device.memory.allocations()) {
    if (allocation.pool == pool) used += allocation.bytes.size();
  }
  return used;
}

const Allocation& pinned_at(const Session& session, const void* pointer) {
  const Allocation* found = session.device.memory.find(pointer);
  if (found == nullptr || found->is_on_device()) refuse(Status::kInvalidValue, "the memory is not pinned");
  return *found;
}

}  // namespace

extern "C" {

Status cudaMalloc(void** pointer, std::size_t size) {
  return enter(__func__, [&](Session& session) { allocate_now(session, pointer, MemoryKind::kDevice, size); });
}
WS_SYNONYM(cuMemAlloc_v2, cudaMalloc)

Status cudaMallocManaged(void** pointer, std::size_t size, unsigned flags) {
  constexpr unsigned kAttachGlobal = 1;
  constexpr unsigned kAttachHost = 2;
  return enter(__func__, [&](Session& session) {
    if (flags != kAttachGlobal && flags != kAttachHost) {
      refuse(Status::kInvalidValue, "the flags are {}, but must be cudaMemAttachGlobal or cudaMemAttachHost", flags);
    }
    allocate_now(session, pointer, MemoryKind::kManaged, size);
  });
}
WS_SYNONYM(cuMemAllocManaged, cudaMallocManaged)

Status cudaHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return enter(__func__, [&](Session& session) { allocate_now(session, pointer, MemoryKind::kPinned, size, flags); });
}
WS_SYNONYM(cuMemHostAlloc, cudaHostAlloc)

Status cudaMallocHost(void** pointer, std::size_t size) {
  const NamedCall named{__func__};
  return cudaHostAlloc(pointer, size, 0);
}
WS_SYNONYM(cuMemAllocHost_v2, cudaMallocHost)

Status cudaMallocPitch(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  return enter(__func__, [&](Session& session) { allocate_rows(session, pointer, at(pitch), width, height); });
}
WS_SYNONYM(cuMemAllocPitch_v2, cudaMallocPitch)

Status cudaMalloc3D(PitchedPointer* pointer, Extent extent) {
  return enter(__func__, [&](Session& session) {
    at(pointer) = {nullptr, 0, extent.width, extent.height};
    allocate_rows(session, &pointer->start, pointer->pitch, extent.width, product_of(extent.height, extent.depth));
  });
}

Status cudaFree(const void* pointer) {
  return free_now(__func__, pointer, {MemoryKind::kDevice, MemoryKind::kManaged});
}
WS_SYNONYM(cuMemFree_v2, cudaFree)

Status cudaFreeHost(const void* pointer) { return free_now(__func__, pointer, {MemoryKind::kPinned}); }
WS_SYNONYM(cuMemFreeHost, cudaFreeHost)

Status cudaHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return enter(__func__, [&](Session& session) {
    if (pointer == nullptr || size == 0 || session.device.memory.owns(pointer)) {
      refuse(Status::kInvalidValue, "the memory is empty, or is CUDA's own");
    }
    session.device.memory.add({.name = next_allocation_name(session),
                               .kind = MemoryKind::kRegistered,
                               .bytes = {static_cast<std::byte*>(pointer), size},
                               .flags = flags});
  });
}
WS_SYNONYM(cuMemHostRegister_v2, cudaHostRegister)

Status cudaHostUnregister(const void* pointer) {
  return enter(__func__, [&](Session& session) {
    session.device.streams.queue.finish_all();
    const Allocation* found = session.device.memory.find(pointer);
    if (found == nullptr || found->kind != MemoryKind::kRegistered) {
      refuse(Status::kNotRegistered, "the memory is not registered");
    }
    session.reporter.note_free(found->name);
    session.device.memory.release(pointer);
  });
}
WS_SYNONYM(cuMemHostUnregister, cudaHostUnregister)

Status cudaHostGetDevicePointer(const void** on_device, const void* on_host) {
  return enter(__func__, [&](Session& session) {
    pinned_at(session, on_host);
    at(on_device) = on_host;
  });
}
WS_SYNONYM(cuMemHostGetDevicePointer_v2, cudaHostGetDevicePointer)

Status cudaHostGetFlags(unsigned* flags, const void* pointer) {
  constexpr unsigned kMapped = 2;
  return enter(__func__, [&](Session& session) { at(flags) = pinned_at(session, pointer).flags | kMapped; });
}
WS_SYNONYM(cuMemHostGetFlags, cudaHostGetFlags)

Status cudaMemGetInfo(std::size_t* available, std::size_t* total) {
  return enter(__func__, [&](Session& session) {
    const Memory& memory = session.device.memory;
    if (available != nullptr) *available = memory.capacity() - memory.used();
    if (total != nullptr) *total = memory.capacity();
  });
}
WS_SYNONYM(cuMemGetInfo_v2, cudaMemGetInfo)

Status cudaPointerGetAttributes(PointerAttributes* attributes, const void* pointer) {
  using Type = PointerAttributes::Type;
  return enter(__func__, [&](Session& session) {
    const Allocation* found = session.device.memory.find(pointer);
    at(attributes) = found == nullptr        ? PointerAttributes{.on_host = pointer}
                     : found->is_on_device() ? PointerAttributes{Type::kDevice, 0, pointer, nullptr}
                     : found->is_managed()   ? PointerAttributes{Type::kManaged, 0, pointer, pointer}
                                             : PointerAttributes{Type::kHost, 0, pointer, pointer};
  });
}

Status cuPointerGetAttribute(void* value, int attribute, const void* pointer) {
  enum { kType = 2, kDevicePointer, kHostPointer, kIsManaged = 8, kOrdinal, kStart = 11, kSize };
  return enter(__func__, [&](Session& session) {
    const Allocation* found = session.device.memory.find(pointer);
    if (found == nullptr || (attribute == kHostPointer && found->is_on_device())) {
      refuse(Status::kInvalidValue, "the pointer is to {}", session.device.memory.describe(pointer));
    }
    const auto give = [&]<typename T>(T answer) { at(static_cast<T*>(value)) = answer; };
    if (attribute == kType) return give(found->is_on_device() || found->is_managed() ? 2 : 1);
    if (attribute == kDevicePointer || attribute == kHostPointer) return give(pointer);
    if (attribute == kIsManaged) return give(found->is_managed() ? 1 : 0);
    if (attribute == kOrdinal) return give(0);
    if (attribute == kStart) return give(found->bytes.data());
    if (attribute == kSize) return give(found->bytes.size());
    lack(strf("attribute {}", attribute));
  });
}

Status cuMemGetAddressRange_v2(void** start, std::size_t* size, const void* pointer) {
  return enter(__func__, [&](Session& session) {
    const Allocation* found = session.device.memory.find(pointer);
    if (found == nullptr) refuse(Status::kNotFound, "the pointer is to {}", session.device.memory.describe(pointer));
    if (start != nullptr) *start = found->bytes.data();
    if (size != nullptr) *size = found->bytes.size();
  });
}

// Managed memory is in one place, so there is nothing to move, and the arguments that say where can be left unread.
Status cudaMemAdvise(const void* pointer, std::size_t size) {
  return enter(__func__, [&](Session& session) {
    const Allocation* found = session.device.memory.find(pointer);
    if (found == nullptr || !found->is_managed() ||
        size > found->bytes.size() - (static_cast<const std::byte*>(pointer) - found->bytes.data())) {
      refuse(Status::kInvalidValue, "the {} bytes at {} are not all managed", size,
             session.device.memory.describe(pointer));
    }
  });
}
WS_SYNONYM(cudaMemAdvise_v2, cudaMemAdvise)
WS_SYNONYM(cuMemAdvise, cudaMemAdvise)
WS_SYNONYM(cuMemAdvise_v2, cudaMemAdvise)
WS_STREAM_SYNONYM(cudaMemPrefetchAsync, cudaMemAdvise)
WS_STREAM_SYNONYM(cudaMemPrefetchAsync_v2, cudaMemAdvise)
WS_STREAM_SYNONYM(cuMemPrefetchAsync, cudaMemAdvise)
WS_STREAM_SYNONYM(cuMemPrefetchAsync_v2, cudaMemAdvise)

Status cudaStreamAttachMemAsync(Handle stream, const void* pointer, std::size_t size) {
  const Status status = enter(__func__, [&](Session& session) { session.stream(stream); });
  return status != Status::kSuccess ? status : cudaMemAdvise(pointer, size);
}
WS_PTSZ(cudaStreamAttachMemAsync)

// The memory is there at once. In a graph, it comes back at the same address each time that the graph runs.
Status cudaMallocFromPoolAsync(void** pointer, std::size_t size, Handle pool, Handle stream) {
  return enter(__func__, [&](Session& session) {
    Pool& counts = session.pools.at(pool);
    const bool is_captured = session.captures.for_work(session.stream(stream)) != nullptr;
    Allocation* made = allocate(session, pointer, MemoryKind::kDevice, size);
    if (made == nullptr) return;
    made->pool = pool;
    counts.most_used = std::max(counts.most_used, used_of_pool(session, pool));
    if (!is_captured) return;
    const auto restore = [&memory = session.device.memory, again = Allocation{made->name, made->kind, made->bytes}] {
      if (memory.find(again.bytes.data()) == nullptr) memory.add(again);
    };
    session.enqueue(stream, {NodeKind::kAllocation, {session.step("the call", restore)}});
  });
}
WS_PTSZ(cudaMallocFromPoolAsync)
WS_STREAM_SYNONYM(cuMemAllocFromPoolAsync, cudaMallocFromPoolAsync)

Status cudaMallocAsync(void** pointer, std::size_t size, Handle stream) {
  const NamedCall named{__func__};
  return cudaMallocFromPoolAsync(pointer, size, Session::get().current_pool, stream);
}
WS_PTSZ(cudaMallocAsync)
WS_STREAM_SYNONYM(cuMemAllocAsync, cudaMallocAsync)

Status cudaFreeAsync(const void* pointer, Handle stream) {
  return enter(__func__, [&](Session& session) {
    if (pointer == nullptr) return;
    to_be_freed(session.device.memory, pointer, {MemoryKind::kDevice});
    const auto release = [&session, pointer, stack = CallStack::here()] {
      session.reporter.note_free(session.device.memory.starting_at(pointer).name, stack);
      session.device.memory.release(pointer);
    };
    session.enqueue(stream, {NodeKind::kRelease, {session.step("the call", release)}});
  });
}
WS_PTSZ(cudaFreeAsync)
WS_STREAM_SYNONYM(cuMemFreeAsync, cudaFreeAsync)

Status cudaMemPoolCreate(Handle* pool, const std::array<int, 4>* properties) {
  constexpr std::array kPinnedOnDevice{1, 0, 1, 0};  // The kind, no handles to share, and the place.
  return enter(__func__, [&](Session& session) {
    if (at(properties) != kPinnedOnDevice) lack("a pool that is shared, managed or not on device 0");
    at(pool) = session.pools.add({});
  });
}
WS_SYNONYM(cuMemPoolCreate, cudaMemPoolCreate)

Status cudaMemPoolDestroy(Handle pool) {
  return enter(__func__, [&](Session& session) {
    if (pool == session.default_pool) refuse(Status::kInvalidValue, "the default pool cannot be destroyed");
    session.pools.remove(pool);
    if (pool == session.current_pool) session.current_pool = session.default_pool;
  });
}
WS_SYNONYM(cuMemPoolDestroy, cudaMemPoolDestroy)

Status cudaDeviceGetDefaultMemPool(Handle* pool, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(pool) = session.default_pool;
  });
}
WS_SYNONYM(cuDeviceGetDefaultMemPool, cudaDeviceGetDefaultMemPool)

Status cudaDeviceGetMemPool(Handle* pool, int device) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    at(pool) = session.current_pool;
  });
}
WS_SYNONYM(cuDeviceGetMemPool, cudaDeviceGetMemPool)

Status cudaDeviceSetMemPool(int device, Handle pool) {
  return enter(__func__, [&](Session& session) {
    require_device(device);
    session.pools.at(pool);
    session.current_pool = pool;
  });
}
WS_SYNONYM(cuDeviceSetMemPool, cudaDeviceSetMemPool)

// A pool keeps nothing spare, and the one device can reach all of it.
Status cudaMemPoolTrimTo(Handle pool) {
  return enter(__func__, [&](Session& session) { session.pools.at(pool); });
}
WS_SYNONYM(cuMemPoolTrimTo, cudaMemPoolTrimTo)
WS_SYNONYM(cudaMemPoolSetAccess, cudaMemPoolTrimTo)

Status cudaMemPoolSetAttribute(Handle handle, PoolAttribute attribute, const void* value) {
  using enum PoolAttribute;
  return enter(__func__, [&](Session& session) {
    Pool& pool = session.pools.at(handle);
    if (attribute >= kFirstPolicy && attribute < kThreshold) {
      pool.reuse_policies[static_cast<int>(attribute) - 1] = at(static_cast<const int*>(value));
    } else if (attribute == kThreshold) {
      pool.release_threshold = at(static_cast<const std::uint64_t*>(value));
    } else if (attribute == kMostReserved || attribute == kMostUsed) {
      pool.most_used = used_of_pool(session, handle);
    } else {
      refuse(Status::kInvalidValue, "attribute {} cannot be set", static_cast<int>(attribute));
    }
  });
}
WS_SYNONYM(cuMemPoolSetAttribute, cudaMemPoolSetAttribute)

Status cudaMemPoolGetAttribute(Handle handle, PoolAttribute attribute, void* value) {
  using enum PoolAttribute;
  return enter(__func__, [&](Session& session) {
    const Pool& pool = session.pools.at(handle);
    if (attribute < kFirstPolicy || attribute > kMostUsed) refuse(Status::kInvalidValue, "there is no such attribute");
    if (attribute < kThreshold) {
      at(static_cast<int*>(value)) = pool.reuse_policies[static_cast<int>(attribute) - 1];
      return;
    }
    const bool is_current = attribute == kReserved || attribute == kUsed;
    at(static_cast<std::uint64_t*>(value)) = attribute == kThreshold ? pool.release_threshold
                                             : is_current            ? used_of_pool(session, handle)
                                                                     : pool.most_used;
  });
}
WS_SYNONYM(cuMemPoolGetAttribute, cudaMemPoolGetAttribute)

}  // extern "C"

}  // namespace warpsmith::exec
