// What a function did to lazy arrays, kept so that it can be done again without the function.
//
// A tape serves any inputs with the same types, homes and layouts, which share storages in the same way. That holds if
// the function saw no element, so a look at one ends the recording, as does a run's error. A view needs no step: each
// operand is a layout at an offset in one of the tape's storages, which are the inputs' and then those that steps make.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lazy/array.h"

namespace warpsmith::lazy {

class Engine;

// The engine's operations, and the making of a number.
enum class Step : std::uint8_t { kNumber, kEmpty, kMake, kCopy, kMapInto, kAssign, kSettle };

class Tape {
 public:
  // It gives the results. After an error it gives nothing, since the function may have an answer to that, unless it has
  // written an input by then.
  std::optional<List<Array>> play(Engine& engine, std::span<const Array* const> inputs) const;

 private:
  friend class Recorder;

  struct View {
    std::size_t storage;
    DType dtype;
    LayoutPtr layout;
    std::int64_t offset;  // From that of the input, for an input's storage.
  };

  struct Entry {
    Step step;
    std::vector<View> operands;  // The target of a write comes first.
    FormulaPtr formula;
    NodePtr number;

    // Of the storage that it makes.
    DType dtype = DType::kF32;
    LayoutPtr layout;
    Home home;

    // The storages that nothing later needs. One that was kept would count as a user of its value, and spoil fusion.
    std::vector<std::size_t> last_uses;
  };

  static std::optional<Array> take_step(Engine& engine, const Entry& entry, List<Array>& operands);

  std::vector<Entry> entries_;
  std::vector<View> results_;
};

// While it lives and has not given up, the engine tells it of this thread's operations. It keeps no array alive.
class Recorder {
 public:
  using Operands = std::span<const Array* const>;

  // The thread has no current one.
  explicit Recorder(Operands inputs);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { give_up(); }

  static Recorder* current() { return current_; }
  static void give_up() { current_ = nullptr; }

  void note(Step step, Operands operands, const Array* made = nullptr, FormulaPtr formula = {});
  void note_write(Step step, const Array& target, Operands operands, FormulaPtr formula = {});

  // For a number on which a shape may depend.
  void require_constant(const Array& number);

  // Nothing if it has given up.
  std::optional<Tape> finish(Operands results) &&;

 private:
  struct Known {
    std::uint64_t serial;
    std::int64_t offset;
    std::size_t last_use;  // An entry's place.
    bool is_constant = false;
  };

  Tape::View view_of(const Array& array);

  static constinit thread_local Recorder* current_;

  Tape tape_;
  std::vector<Known> storages_;
};

}  // namespace warpsmith::lazy
