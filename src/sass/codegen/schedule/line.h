// An instruction after register allocation. The scheduler makes lines, and the passes of emit/ complete them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/fail.h"
#include "sass/codegen/machine/form.h"

namespace warpsmith::codegen {

// An instruction with its registers, encoded but for its control code and its label.
struct Line {
  static constexpr int kNoTarget = -1;

  sass::Word word;
  const Form* form;
  std::array<Slot, Form::kMaxRefs> slots;  // One for each of the form's refs, padded with PT's.
  sass::Control control;
  std::uint16_t delay;     // Cycles until the next line. What a stall cannot hold becomes NOPs.
  int target = kNoTarget;  // The line that a BRA or BSSY names.
  int label = kNoTarget;   // Its number among the lines that branches name.

  // These are for a queued instruction: when it issues, when its results are next touched, and when its sources are
  // next overwritten. They are the scheduler's cycles, which count backwards, and zero means never.
  int cycle = 0;
  int results_wanted = 0;
  int sources_wanted = 0;

  explicit Line(const Form& its_form) : form{&its_form}, delay{its_form.least_stall} {
    std::fill_n(slots.begin(), Form::kPaddedRefs, sass::kTruePredicate);
  }

  // Builds the word from the instruction's values and the slots of its `refs` registers.
  void encode(const MachineInstr& instr, int refs) {
    sass::Word sum = form->word;
    for (int i = 0; i < refs; ++i) sass::add_times(sum, form->refs[i].weight, slots[i]);
    for (const Form::Value& value : std::span{form->values.data(), form->value_count}) {
      WS_CHECK(value.gap.fits(value.in(instr)));
      value.gap.fill(sum, value.in(instr));
    }
    word = sum;
  }

  bool branches() const { return form->opcode == Opcode::kBRA; }
  bool falls_through() const { return form->guarded || (!branches() && form->opcode != Opcode::kEXIT); }
};

}  // namespace warpsmith::codegen
