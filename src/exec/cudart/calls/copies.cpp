// Copies and fills, and the variables that they can name.
#include <optional>

#include "exec/cudart/operations.h"
#include "exec/cudart/session.h"
#include "exec/cudart/synonyms.h"

namespace warpsmith::exec {
namespace {

// The stream of a call that has none: it uses the default one, and waits for it.
constexpr std::optional<Handle> kAndWait;

// The program may reuse pageable memory as soon as the call returns, so even an asynchronous copy of it waits.
bool is_pageable(const Memory& memory, const Copy& copy) {
  return memory.find(copy.to.start) == nullptr || memory.find(copy.from.start) == nullptr;
}
bool is_pageable(const Memory& /*memory*/, const Fill& /*fill*/) { return false; }

// `describe` gives a Copy or a Fill.
template <typename Describe>
Status transfer(const char* name, std::optional<Handle> stream, const Describe& describe) {
  return enter(name, [&](Session& session) {
    const auto what = describe(session);
    const Handle handle = stream.value_or(nullptr);
    if (!stream && session.captures.on(session.stream(handle)) != nullptr) {
      session.captures.before_waiting_for(session.stream(handle));
    }
    const bool waits = !stream || is_pageable(session.device.memory, what);
    if (session.enqueue(handle, operation_for(session, what)) && waits) {
      session.device.streams.finish(session.stream(handle));
    }
  });
}

Status copy_rows(const char* name, std::optional<Handle> stream, Rows to, Rows from, Extent extent,
                 Direction direction) {
  return transfer(name, stream, [&](Session& /*session*/) { return copy_of(to, from, extent, direction); });
}

Status copy_box(const char* name, std::optional<Handle> stream, const Copy3d* parameters) {
  return transfer(name, stream, [&](Session& /*session*/) { return copy_of(at(parameters)); });
}

Status fill_rows(const char* name, std::optional<Handle> stream, Rows to, Extent extent, std::uint32_t value,
                 std::size_t element_bytes = 1) {
  to.side = Side::kDevice;
  return transfer(name, stream, [&](Session& /*session*/) { return Fill{to, extent, value, element_bytes}; });
}

Rows rows_of(const PitchedPointer& pointer) {
  return {.start = pointer.start, .pitch = pointer.pitch, .slice_pitch = pointer.pitch * pointer.height};
}

Rows rows_in_variable(Session& session, const void* symbol, std::size_t offset, std::size_t size) {
  const std::span<std::byte> variable = session.registry.variable_at(symbol);
  if (offset > variable.size() || size > variable.size() - offset) {
    misuse(Status::kInvalidValue, "it copies {} bytes at byte {} of {}: out of bounds", size, offset,
           session.device.memory.describe(variable.data()).substr(std::string_view{"byte 0 of "}.size()));
  }
  return {variable.data() + offset};
}

Status copy_to_variable(const char* name, std::optional<Handle> stream, const void* symbol, const void* from,
                        std::size_t size, std::size_t offset, Direction direction) {
  return transfer(name, stream, [&](Session& session) {
    return copy_of(rows_in_variable(session, symbol, offset, size), {from}, {size}, direction);
  });
}

Status copy_from_variable(const char* name, std::optional<Handle> stream, void* to, const void* symbol,
                          std::size_t size, std::size_t offset, Direction direction) {
  return transfer(name, stream, [&](Session& session) {
    return copy_of({to}, rows_in_variable(session, symbol, offset, size), {size}, direction);
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
// The driver has a function for each direction, and for each size of element.
#define WS_DRIVER_COPY(name, async_name, direction)                                \
  Status name(void* to, const void* from, std::size_t size) {                      \
    return copy_rows(__func__, kAndWait, {to}, {from}, {size}, direction);         \
  }                                                                                \
  Status async_name(void* to, const void* from, std::size_t size, Handle stream) { \
    return copy_rows(__func__, stream, {to}, {from}, {size}, direction);           \
  }                                                                                \
  WS_PTDS(name) WS_PTSZ(async_name)

#define WS_DRIVER_FILL(name, async_name, Element)                                            \
  Status name(void* to, Element value, std::size_t count) {                                  \
    return fill_rows(__func__, kAndWait, {to}, {count * sizeof value}, value, sizeof value); \
  }                                                                                          \
  Status async_name(void* to, Element value, std::size_t count, Handle stream) {             \
    return fill_rows(__func__, stream, {to}, {count * sizeof value}, value, sizeof value);   \
  }                                                                                          \
  WS_PTDS(name) WS_PTSZ(async_name)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

WS_DRIVER_COPY(cuMemcpy, cuMemcpyAsync, Direction::kInferred)
WS_DRIVER_COPY(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, Direction::kHostToDevice)
WS_DRIVER_COPY(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, Direction::kDeviceToHost)
WS_DRIVER_COPY(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, Direction::kDeviceToDevice)
WS_DRIVER_FILL(cuMemsetD8_v2, cuMemsetD8Async, std::uint8_t)
WS_DRIVER_FILL(cuMemsetD16_v2, cuMemsetD16Async, std::uint16_t)
WS_DRIVER_FILL(cuMemsetD32_v2, cuMemsetD32Async, std::uint32_t)

Status cudaMemcpy(void* to, const void* from, std::size_t size, Direction direction) {
  return copy_rows(__func__, kAndWait, {to}, {from}, {size}, direction);
}
WS_PTDS(cudaMemcpy)

Status cudaMemcpyAsync(void* to, const void* from, std::size_t size, Direction direction, Handle stream) {
  return copy_rows(__func__, stream, {to}, {from}, {size}, direction);
}
WS_PTSZ(cudaMemcpyAsync)

Status cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t size,
                           Handle stream) {
  return transfer(__func__, stream, [&](Session& /*session*/) {
    require_device(to_device);
    require_device(from_device);
    return copy_of({to}, {from}, {size}, Direction::kDeviceToDevice);
  });
}

Status cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t size) {
  const NamedCall named{__func__};
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, size, nullptr);
}

Status cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                    std::size_t height, Direction direction) {
  return copy_rows(__func__, kAndWait, {.start = to, .pitch = to_pitch}, {.start = from, .pitch = from_pitch},
                   {width, height}, direction);
}
WS_PTDS(cudaMemcpy2D)

Status cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                         std::size_t height, Direction direction, Handle stream) {
  return copy_rows(__func__, stream, {.start = to, .pitch = to_pitch}, {.start = from, .pitch = from_pitch},
                   {width, height}, direction);
}
WS_PTSZ(cudaMemcpy2DAsync)

Status cudaMemcpy3D(const Copy3d* parameters) { return copy_box(__func__, kAndWait, parameters); }
WS_PTDS(cudaMemcpy3D)

Status cudaMemcpy3DAsync(const Copy3d* parameters, Handle stream) { return copy_box(__func__, stream, parameters); }
WS_PTSZ(cudaMemcpy3DAsync)

Status cudaMemset(void* to, int value, std::size_t size) { return fill_rows(__func__, kAndWait, {to}, {size}, value); }
WS_PTDS(cudaMemset)

Status cudaMemsetAsync(void* to, int value, std::size_t size, Handle stream) {
  return fill_rows(__func__, stream, {to}, {size}, value);
}
WS_PTSZ(cudaMemsetAsync)

Status cudaMemset2D(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return fill_rows(__func__, kAndWait, {.start = to, .pitch = pitch}, {width, height}, value);
}
WS_PTDS(cudaMemset2D)

Status cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height, Handle stream) {
  return fill_rows(__func__, stream, {.start = to, .pitch = pitch}, {width, height}, value);
}
WS_PTSZ(cudaMemset2DAsync)

Status cudaMemset3D(PitchedPointer to, int value, Extent extent) {
  return fill_rows(__func__, kAndWait, rows_of(to), extent, value);
}
WS_PTDS(cudaMemset3D)

Status cudaMemset3DAsync(PitchedPointer to, int value, Extent extent, Handle stream) {
  return fill_rows(__func__, stream, rows_of(to), extent, value);
}
WS_PTSZ(cudaMemset3DAsync)

Status cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                          Direction direction) {
  return copy_to_variable(__func__, kAndWait, symbol, from, size, offset, direction);
}
WS_PTDS(cudaMemcpyToSymbol)

Status cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                               Direction direction, Handle stream) {
  return copy_to_variable(__func__, stream, symbol, from, size, offset, direction);
}
WS_PTSZ(cudaMemcpyToSymbolAsync)

Status cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t size, std::size_t offset, Direction direction) {
  return copy_from_variable(__func__, kAndWait, to, symbol, size, offset, direction);
}
WS_PTDS(cudaMemcpyFromSymbol)

Status cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size, std::size_t offset,
                                 Direction direction, Handle stream) {
  return copy_from_variable(__func__, stream, to, symbol, size, offset, direction);
}
WS_PTSZ(cudaMemcpyFromSymbolAsync)

Status cudaGetSymbolAddress(void** address, const void* symbol) {
  return enter(__func__, [&](Session& session) { at(address) = session.registry.variable_at(symbol).data(); });
}

Status cudaGetSymbolSize(std::size_t* size, const void* symbol) {
  return enter(__func__, [&](Session& session) { at(size) = session.registry.variable_at(symbol).size(); });
}

}  // extern "C"

}  // namespace warpsmith::exec
