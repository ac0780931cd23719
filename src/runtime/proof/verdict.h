// The proof on first use: whether a GPU may be given our machine code. docs/reference/hardware.md describes it for
// users.
#pragma once

#include <cstdint>
#include <string>

#include "driver/driver.h"
#include "sass/isa/target.h"

namespace warpsmith::runtime {

struct Verdict {
  enum class Outcome : std::uint8_t {
    kPassed,
    kFailed,     // The results differed, or a kernel faulted, hung or was refused.
    kUndecided,  // The proof could not be run, as on a full GPU. The next process tries again.
  };

  Outcome outcome = Outcome::kUndecided;
  std::string reason;  // Unless it passed.
  std::string file;    // Where it is remembered, if anywhere.
};

// From this process's memory, from the cache, or from running the proof now. The user is told of a new failure. It
// makes no context in this process. The caller must not hold the setup mutex.
const Verdict& verdict_on(const driver::GpuInfo& gpu, const sass::Target& target);

// Such as "our sm_86 machine code passed its proof".
std::string describe(const Verdict& verdict, const sass::Target& target);

}  // namespace warpsmith::runtime
