#include "sass/emulator/semantics/routines.h"

#include <bit>
#include <cstring>

#include "sass/emulator/heap.h"
#include "sass/emulator/printf_format.h"
#include "sass/emulator/semantics/addressing.h"

namespace warpsmith::emulator {
namespace {

constexpr int kFirstArgument = 4;

// One thread's call.
class RoutineCall {
 public:
  RoutineCall(const Issue& issue, int lane) : issue_(issue), lane_(lane) {}

  // The last argument of vprintf is the buffer that holds those of printf.
  void print() const {
    if (pair(0) == 0) return give(-1);
    const Printed printed = format_printf(read_string(reader(), pair(0)), pair(1), reader(), lane_);
    issue_.block.grid().print(printed.text);
    give(printed.arguments);
  }

  // __assertfail(text, file, line, function, the size of a character)
  [[noreturn]] void fail_assertion() const {
    const auto text = [&](int argument) { return pair(argument) == 0 ? "" : read_string(reader(), pair(argument)); };
    const std::string function = text(3);
    const bool is_named = !function.empty() && function != "unknown";  // Which is what Triton gives.
    fault(errors::kKernelAssertion, lane_, "assertion `{}` failed at {}:{}{}", text(0), text(1),
          static_cast<std::uint32_t>(pair(2)), is_named ? ", in " + function : "");
  }

  void allocate(std::uint64_t alignment) const {
    const std::uint64_t size = pair(0);
    const Heap::Allocation block =
        std::has_single_bit(alignment) ? heap().allocate(size, alignment) : Heap::Allocation{};
    if (block.address != 0) issue_.block.grid().memory().renew(block.address, size, block.is_reused);
    give(static_cast<std::int64_t>(block.address));
  }

  void release() const {
    const std::uint64_t address = pair(0);
    if (address == 0 || heap().release(address)) return;
    fault(errors::kBadFree, lane_, "frees {}; free only what a kernel's malloc or new gave, and only once",
          issue_.block.grid().memory().describe(address));
  }

  std::uint64_t pair(int argument) const { return issue_.pairs(sass::reg(kFirstArgument + 2 * argument))[lane_]; }

 private:
  Heap& heap() const { return *issue_.block.grid().options().heap; }

  void give(std::int64_t result) const {
    issue_.warp.registers[kFirstArgument][lane_] = static_cast<std::uint32_t>(result);
    issue_.warp.registers[kFirstArgument + 1][lane_] = static_cast<std::uint32_t>(result >> 32);
  }

  // A routine's reads are checked as the thread's own are, and it makes use of every value that it reads.
  ReadMemory reader() const {
    return [this](std::uint64_t address, std::uint32_t size) {
      const Places place{issue_, Space::kGeneric, each([&](int) { return address; }), kLaneBit[lane_],
                         size,   Use::kRead};
      if (const Mask undefined = place.watch()) {
        for (const Taint& word : place.taints_of(undefined)) {
          if (word.lanes != 0) report_undefined(issue_, lane_, word.origins[lane_]);
        }
      }
      std::uint64_t value = 0;
      std::memcpy(&value, place[lane_], size);
      return value;
    };
  }

  const Issue& issue_;
  int lane_;
};

}  // namespace

void call_routine(const Issue& issue, Routine routine) {
  issue.block.cluster().wait_for_earlier_clusters();
  for_lanes(issue.lanes, [&](int lane) {
    const RoutineCall call{issue, lane};
    switch (routine) {
      case Routine::kPrintf:
        return call.print();
      case Routine::kAssertFail:
        call.fail_assertion();
      case Routine::kMalloc:
        return call.allocate(1);
      case Routine::kAlignedMalloc:
        return call.allocate(call.pair(1));
      case Routine::kFree:
        return call.release();
    }
  });
}

}  // namespace warpsmith::emulator
