#include "exec/device/transfers.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "exec/device/status.h"

namespace warpsmith::exec {
namespace {

bool is_empty(const Extent& extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

// One end of a transfer, which has been found to lie in one allocation, or else in the host's own memory.
class End {
 public:
  End(const Memory& memory, const Rows& rows, const Extent& extent, std::string_view verb)
      : rows_{rows}, extent_{extent}, allocation_{memory.find(rows.start)} {
    if (extent.height > 1 && rows.pitch < extent.width) {
      misuse(Status::kInvalidPitch, "it {} rows of {} bytes, but their pitch is {}", verb, extent.width, rows.pitch);
    }
    // In floating point, no length can wrap round.
    const double reach =
        1.0 * (extent.depth - 1) * rows.slice_pitch + 1.0 * (extent.height - 1) * rows.pitch + extent.width;
    const auto reject = [&](std::string_view why) {
      misuse(Status::kInvalidValue, "it {} {:.0f} bytes at {}{}", verb, reach, memory.describe(rows.start), why);
    };
    if (allocation_ == nullptr) {
      if (rows.side == Side::kDevice || rows.start == nullptr || memory.owns(rows.start)) reject("");
      return;
    }
    if (rows.side == Side::kHost && allocation_->is_on_device()) {
      reject(", but its direction says that those are the host's");
    }
    if (reach > static_cast<double>(allocation_->bytes.size() - offset_of(start()))) reject(": out of bounds");
  }

  std::size_t row_count() const { return extent_.height * extent_.depth; }
  std::byte* row(std::size_t index) const {
    return start() + index / extent_.height * rows_.slice_pitch + index % extent_.height * rows_.pitch;
  }

  // Null if it is not kept.
  std::uint8_t* written(std::size_t index) const {
    return allocation_ != nullptr && allocation_->written ? allocation_->written.get() + offset_of(row(index))
                                                          : nullptr;
  }

  Unlocked unlock() const {
    const bool is_locked = allocation_ != nullptr && allocation_->kind == MemoryKind::kDevice;
    return Unlocked{{start(), is_locked ? row(row_count() - 1) + extent_.width : start()}};
  }

 private:
  std::byte* start() const { return static_cast<std::byte*>(const_cast<void*>(rows_.start)); }
  std::size_t offset_of(const std::byte* byte) const { return byte - allocation_->bytes.data(); }

  Rows rows_;
  Extent extent_;
  const Allocation* allocation_;
};

}  // namespace

void check(const Memory& memory, const Copy& copy) {
  if (is_empty(copy.extent)) return;
  const End to{memory, copy.to, copy.extent, "writes"};
  const End from{memory, copy.from, copy.extent, "reads"};
  const auto apart = static_cast<std::size_t>(std::abs(to.row(0) - from.row(0)));
  if (apart != 0 && apart < copy.extent.width) {
    misuse(Status::kInvalidValue, "it copies {} bytes to {}, from only {} bytes away: the two overlap",
           copy.extent.width, memory.describe(copy.to.start), apart);
  }
}

void check(const Memory& memory, const Fill& fill) {
  if (is_empty(fill.extent)) return;
  const End to{memory, fill.to, fill.extent, "writes"};
  if (reinterpret_cast<std::uintptr_t>(to.row(0)) % fill.element_bytes != 0) {
    misuse(Status::kInvalidValue, "it writes at {}, but the address must be a multiple of {}",
           memory.describe(fill.to.start), fill.element_bytes);
  }
}

std::size_t perform(const Memory& memory, const Copy& copy) {
  if (is_empty(copy.extent)) return 0;
  const End to{memory, copy.to, copy.extent, "writes"};
  const End from{memory, copy.from, copy.extent, "reads"};
  const Unlocked destination = to.unlock();
  const Unlocked source = from.unlock();
  const std::size_t width = copy.extent.width;
  std::size_t unwritten = 0;
  for (std::size_t row = 0; row < to.row_count(); ++row) {
    std::memmove(to.row(row), from.row(row), width);
    std::uint8_t* marks = to.written(row);
    const std::uint8_t* source_marks = from.written(row);
    if (source_marks == nullptr) {
      if (marks != nullptr) std::memset(marks, 1, width);
    } else if (marks != nullptr) {
      std::memmove(marks, source_marks, width);
    } else {
      unwritten += std::count(source_marks, source_marks + width, 0);
    }
  }
  return unwritten;
}

void perform(const Memory& memory, const Fill& fill) {
  if (is_empty(fill.extent)) return;
  const End to{memory, fill.to, fill.extent, "writes"};
  const Unlocked destination = to.unlock();
  const std::size_t width = fill.extent.width;
  for (std::size_t row = 0; row < to.row_count(); ++row) {
    std::byte* bytes = to.row(row);
    std::memcpy(bytes, &fill.value, fill.element_bytes);
    for (std::size_t done = fill.element_bytes; done < width; done *= 2) {
      std::memcpy(bytes + done, bytes, std::min(done, width - done));
    }
    if (std::uint8_t* marks = to.written(row)) std::memset(marks, 1, width);
  }
}

}  // namespace warpsmith::exec
