#include "exec/cudart/operations.h"

#include <cstring>
#include <utility>

#include "exec/cudart/errors.h"
#include "sass/emulator/bank_zero.h"

namespace warpsmith::exec {
namespace {

Rows rows_at(const Copy3d::Place& place, const Extent& extent) {
  if (place.array != nullptr) lack("a CUDA array");
  const PitchedPointer& pointer = place.pointer;
  if (extent.depth > 1 && place.y + extent.height > pointer.height) {
    misuse(Status::kInvalidValue, "it reaches row {} of slices that have {}", place.y + extent.height, pointer.height);
  }
  const std::size_t slice_pitch = pointer.pitch * pointer.height;
  const std::size_t offset = place.x + place.y * pointer.pitch + place.z * slice_pitch;
  return {.start = static_cast<std::byte*>(pointer.start) + offset, .pitch = pointer.pitch, .slice_pitch = slice_pitch};
}

// A list of keys and values, which ends with a null key.
std::span<const std::byte> packed_arguments(void** extra) {
  constexpr std::uintptr_t kBufferKey = 1;
  constexpr std::uintptr_t kSizeKey = 2;
  const std::byte* buffer = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == kBufferKey) buffer = static_cast<const std::byte*>(extra[1]);
    if (key == kSizeKey) size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {buffer, buffer != nullptr ? size : 0};
}

}  // namespace

Copy copy_of(Rows to, Rows from, Extent extent, Direction direction) {
  using enum Direction;
  if (direction < kHostToHost || direction > kInferred) {
    misuse(Status::kInvalidDirection, "{} is not a direction", static_cast<int>(direction));
  }
  if (direction != kInferred) {
    to.side = direction == kHostToDevice || direction == kDeviceToDevice ? Side::kDevice : Side::kHost;
    from.side = direction == kDeviceToHost || direction == kDeviceToDevice ? Side::kDevice : Side::kHost;
  }
  return {to, from, extent};
}

Copy copy_of(const Copy3d& parameters) {
  const auto& [from, to, extent, direction] = parameters;
  return copy_of(rows_at(to, extent), rows_at(from, extent), extent, direction);
}

// Programs copy whole buffers of which they have filled a part, and structs with padding, so by default that is a
// remark.
Operation operation_for(Session& session, const Copy& copy) {
  check(session.device.memory, copy);
  const auto work = [&session, copy, name = call_name(), stack = CallStack::here()] {
    const Memory& memory = session.device.memory;
    const std::size_t unwritten = perform(memory, copy);
    if (unwritten == 0) return;
    std::string remark = strf("{} copied {} bytes that nothing had written, from '{}'", name, unwritten,
                              memory.find(copy.from.start)->name);
    if (session.settings.checks_copies) throw Error{errors::kUnwrittenCopied, remark};
    session.reporter.keep(std::move(remark), stack);
  };
  return {NodeKind::kCopy, {session.step("the call", work)}};
}

Operation operation_for(Session& session, const Fill& fill) {
  check(session.device.memory, fill);
  return {NodeKind::kFill, {session.step("the call", [&session, fill] { perform(session.device.memory, fill); })}};
}

Launch launch_of(Session& session, const void* kernel, const LaunchShape& shape, void** arguments, void** extra) {
  Launch launch{session.registry.function_at(kernel), shape};
  const sass::Kernel& code = session.device.functions.at(launch.function).kernel;
  const std::size_t size = emulator::parameter_bytes(code);
  if (arguments == nullptr) {
    // A struct of the arguments may end in padding.
    const std::span<const std::byte> packed = packed_arguments(extra);
    launch.parameters.assign(packed.data(), packed.data() + std::min(size, packed.size()));
    return launch;
  }
  launch.parameters.resize(size);
  for (const sass::Parameter& parameter : code.parameters) {
    if (parameter.size != 0) std::memcpy(&launch.parameters[parameter.offset], *arguments, parameter.size);
    ++arguments;
  }
  return launch;
}

Operation operation_for(Session& session, Launch launch) {
  session.device.check(launch);
  const auto work = [&session, launch = std::move(launch)] { session.device.perform(launch); };
  return {NodeKind::kKernel, {session.step("the launch", work)}};
}

Operation host_operation(std::function<void()> function) {
  const auto work = [function = std::move(function)] {
    const Caller waiting = std::exchange(caller(), {.is_in_host_function = true});
    function();
    caller() = waiting;
  };
  return {NodeKind::kHost, {{.run = work, .is_on_host = true}}};
}

}  // namespace warpsmith::exec
