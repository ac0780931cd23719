// The faults of one launch, and the rules by which a mistake is reported once.
//
// A fault is laid to one instruction, or to two, as a race is. It is news only if no fault of its kind has been laid to
// either, or to a copy that the compiler made of either. Faults are gathered only while blocks run in order. While they
// run at once, the first is thrown, and the grid decides whether to start again.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "sass/emulator/checks.h"

namespace warpsmith::emulator {

class Cluster;
class Grid;

struct Site {
  const Cluster* cluster = nullptr;
  int thread = 0;           // Numbered as in a Visit.
  std::uint32_t index = 0;  // Of the instruction.
};

// The instructions that a fault is laid to.
struct Blame {
  Blame(std::uint32_t only) : first(only), second(only) {}  // NOLINT(google-explicit-constructor)
  Blame(std::uint32_t one, std::uint32_t other) : first(one), second(other) {}

  std::uint32_t first;
  std::uint32_t second;
};

// Thrown through a launch that has found as many faults as were asked for.
struct EnoughFaults {};

class FaultLog {
 public:
  explicit FaultLog(const Grid& grid) : grid_(grid) {}

  // For a fault that the thread can get past. `message` is called only if the fault is news.
  template <typename Message>
  void report(const ErrorCode& code, const Site& site, Blame blame, const Message& message) {
    if (is_news(code, blame)) add({code, blame.first, text_of(site, message())});
  }

  // For one that it cannot, or for a refusal.
  [[noreturn]] void stop(const ErrorCode& code, const Site& site, std::string_view message) const;

  // What this check finds from now on would follow from a fault that has been reported.
  void excuse(Check check) { excused_.add(check); }

  // A fault has sent threads of the cluster astray, so that a deadlock, a trap or an endless loop would be no news.
  void note_astray(std::uint64_t cluster);

  // A read of unwritten shared memory is often one side of a race whose write is yet to come. So the launch goes on to
  // the end of the round, in case that write can be named too.
  bool awaits_writer(std::uint32_t read) const;
  void name_writer(std::uint32_t read, const std::string& text);
  void end_round() const;

  // Throws the faults, and with them whatever ended the launch, if anything did.
  void throw_all(const std::exception_ptr& ending) const;

 private:
  struct Entry {
    ErrorCode code;
    std::uint32_t blamed = 0;
    std::string text;
    bool names_writer = false;
  };

  bool is_news(const ErrorCode& code, Blame blame);
  void add(Entry entry);
  bool is_full() const;
  std::uint32_t original_of(std::uint32_t index);
  std::string text_of(const Site& site, std::string_view message) const;
  Error error_of(const ErrorCode& code, std::string_view text) const;

  const Grid& grid_;
  std::vector<Entry> entries_;
  CheckSet excused_;
  std::optional<std::uint64_t> astray_;
  std::map<std::string_view, std::vector<bool>> blamed_;  // For each kind, a bit for each instruction.
  std::map<std::uint32_t, std::uint32_t> originals_;      // The first instruction met of those that are copies.
  std::map<std::string, std::uint32_t> by_source_;
};

}  // namespace warpsmith::emulator
