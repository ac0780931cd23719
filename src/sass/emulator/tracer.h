// Makes the trace of one launch. Only the warp with the traced thread ever comes here, in a loop of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sass/emulator/emulator.h"
#include "sass/emulator/lanes.h"
#include "sass/emulator/trace.h"

namespace warpsmith::emulator {

class Block;
class Issue;
enum class Space : std::uint8_t;
enum class Use : std::uint8_t;

class Tracer {
 public:
  Tracer(const Trace& trace, const sass::Kernel& kernel, const LaunchShape& shape, std::span<const Region> regions);

  bool follows(const Block& block, int warp) const;

  // Calls `execute`, and reports what that did to the thread if it is among those running.
  void step(const Issue& issue, const std::function<void()>& execute);

  // An access by the instruction that is being executed. It is in bounds, and has not yet taken effect.
  void touch(Space space, const Pairs& addresses, const Pairs& host, Mask lanes, std::uint32_t size, Use use);
  void touch(Space space, const std::byte* host, Mask lanes, std::uint32_t size, Use use);

 private:
  struct Touched {
    std::string name;
    std::uint64_t offset = 0;
    const std::byte* host = nullptr;
    std::uint32_t size = 0;
    std::vector<std::byte> before;  // Of an update, which counts as a write only if it changes these.
  };

  void begin(const Issue& issue);
  void read_constant(const Issue& issue);
  void note_writes(const Issue& issue);
  void finish(TraceStep::Outcome outcome);
  Touched locate(Space space, const std::byte* host) const;

  const Trace& trace_;
  std::vector<Region> regions_;
  std::string kernel_;
  int warp_;
  int lane_;
  TraceStep step_;
  const Issue* issue_ = nullptr;  // While the thread executes it.
  std::vector<Touched> written_;
};

// Null unless the options ask for the trace of a thread that the launch has.
std::unique_ptr<Tracer> tracer_for(const Options& options, const sass::Kernel& kernel, const LaunchShape& shape,
                                   std::span<const Region> regions);

}  // namespace warpsmith::emulator
