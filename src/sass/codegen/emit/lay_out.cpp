// Code layout. This pass writes the prologue and the basic blocks in order, with branches for the markers between them.
//
// As in ptxas's code, BSSY and BSYNC bracket a construct where a warp may diverge, so the warp is whole again after it.
// Inside such a construct, a WARPSYNC comes before the first shuffle, vote or barrier of each basic block.
#include <algorithm>
#include <utility>

#include "sass/codegen/emit/emit.h"

namespace warpsmith::codegen {
namespace {

constexpr int kConvergenceBarriers = 16;
constexpr int kWarpSyncStall = 5;  // The most that ptxas gives it.
constexpr Arg kLabelArg{.kind = OperandKind::kLabel};

class Layout {
 public:
  Layout(const sass::Target& target, const Schedule& schedule)
      : target_{target}, forms_{Forms::of(target)}, schedule_{schedule}, markers_{schedule.markers} {
    lines_.reserve(schedule.lines.size() + 2 * markers_.size() + 16);
    result_.jumps.reserve(markers_.size() + 1);
    open_.reserve(markers_.size() / 2);
  }

  LinearCode run() && {
    // The kernel has no stack, but debuggers and trap handlers look for the pointer.
    const Arg stack{.kind = OperandKind::kConstant, .value = target_.driver_words.stack_pointer};
    append(
        {Role::kInstruction, target_.constant_operands ? Opcode::kMOV : Opcode::kLDC, {}, {Arg{.value = 1}}, {stack}},
        kFirstGeneralSlot + kStackPointer);

    std::size_t left = schedule_.order.size();
    for (int i = static_cast<int>(markers_.size()); i-- > 0;) {
      append_basic_block(std::exchange(left, markers_[i].lines_after), markers_[i].lines_after);
      const Role role = role_of(i);
      if (role == Role::kIf || role == Role::kLoop) {
        open(i);
      } else if (role == Role::kElse) {
        otherwise();
      } else if (role == Role::kBreak) {
        leave_loop(i);
      } else {
        close(i);
      }
    }
    append_basic_block(left, 0);
    if (is_reachable()) append(Opcode::kEXIT);
    for (const int jump : result_.jumps) {
      int& label = lines_[lines_[jump].target].label;
      if (label == Line::kNoTarget) label = result_.labels++;
    }
    return std::move(result_);
  }

 private:
  using Args = std::initializer_list<Arg>;

  struct Condition {
    Arg guard = kTrueArg;
    Slot slot = 0;

    Condition operator!() const { return {!guard, slot}; }
  };

  struct Construct {
    bool diverges = false;
    bool ends_kernel = false;  // Nothing follows it.
    int top = 0;
    int bssy = Line::kNoTarget;
    int last_jump = Line::kNoTarget;  // The last forward jump. Until they land, each names the one before.
  };

  int here() const { return static_cast<int>(lines_.size()); }
  Role role_of(int marker) const { return markers_[marker].instr->role; }
  Condition condition_of(int marker) const { return {markers_[marker].instr->guard(), markers_[marker].condition}; }

  // Whether the next marker has this role, and no line comes between. Markers are numbered from the last.
  bool is_followed_by(int marker, Role role) const {
    return marker > 0 && role_of(marker - 1) == role &&
           markers_[marker - 1].lines_after == markers_[marker].lines_after;
  }

  // The instruction names at most one register.
  Line& append(const MachineInstr& instr, Slot slot = 0) {
    Line& line = lines_.emplace_back(forms_[instr]);
    line.slots[0] = slot;
    line.encode(instr, line.form->ref_count);
    return line;
  }

  Line& append(Opcode opcode, Args sources = {}) { return append({Role::kInstruction, opcode, {}, Args{}, sources}); }

  Line& append_if(const Condition& condition, Opcode opcode, Args sources = {}) {
    MachineInstr instr{Role::kInstruction, opcode, {}, Args{}, sources};
    instr.set_guard(condition.guard);
    return append(instr, condition.slot);
  }

  void append_basic_block(std::size_t from, std::size_t to) {
    bool may_be_parted = diverged_ > 0;
    bool after_copy = false;
    while (from > to) {
      const Line& line = schedule_.lines[schedule_.order[--from]];
      const Form& form = *line.form;
      if ((form.observes | form.changes) == 0) {
        lines_.push_back(line);
        continue;
      }
      result_.has_barrier |= form.opcode == Opcode::kBAR;
      result_.has_copies |= form.opcode == Opcode::kLDGDEPBAR;
      if (form.collective && std::exchange(may_be_parted, false)) synchronise_warp();
      if (((form.observes | form.changes) & kSharedMemory) != 0) {
        const bool is_copy = form.opcode == Opcode::kLDGSTS;
        if (!std::exchange(after_copy, is_copy) && is_copy) drain_shared_queue();
      }
      lines_.push_back(line);
    }
  }

  void synchronise_warp() {
    Line& line = target_.has_warpsync_all ? append({Role::kInstruction, Opcode::kWARPSYNC, {Mod::kALL}, Args{}, Args{}})
                                          : append(Opcode::kWARPSYNC, {immediate(~0U)});
    line.delay = kWarpSyncStall;
  }

  // ptxas puts three loads that never run between any other use of shared memory and an asynchronous copy.
  void drain_shared_queue() {
    MachineInstr load{Role::kInstruction, Opcode::kLDS, {}, Args{kZeroArg}, Args{{.kind = OperandKind::kAddress}}};
    load.set_guard(!kTrueArg);
    for (int i = 0; i < 3; ++i) append(load);
  }

  void branch(const Condition& condition, int target) {
    result_.jumps.push_back(here());
    append_if(condition, Opcode::kBRA, {kLabelArg}).target = target;
  }

  // Jumps past the rest of the construct, or only to its other side.
  void leave(const Condition& condition, bool wholly = true) {
    if (wholly && open_.back().ends_kernel) return void(append_if(condition, Opcode::kEXIT));
    branch(condition, open_.back().last_jump);
    open_.back().last_jump = here() - 1;
  }

  void land(int last_jump) {
    if (last_jump != Line::kNoTarget) last_landing_ = here();
    while (last_jump != Line::kNoTarget) last_jump = std::exchange(lines_[last_jump].target, here());
  }

  // Finds the marker that closes the construct, and whether the construct has an else.
  std::pair<int, bool> extent_of(int opener) const {
    bool has_else = false;
    for (int i = opener - 1, depth = 0;; --i) {
      const Role role = role_of(i);
      has_else = has_else || (role == Role::kElse && depth == 0);
      if (role == Role::kIf || role == Role::kLoop) ++depth;
      if ((role == Role::kEndIf || role == Role::kEndLoop) && depth-- == 0) return {i, has_else};
    }
  }

  void open(int marker) {
    const auto [closer, has_else] = extent_of(marker);
    const bool diverges = markers_[marker].instr->diverges;
    const bool ends_side = is_followed_by(closer, Role::kEndIf) || is_followed_by(closer, Role::kElse);
    const bool is_last = closer == 0 && markers_[0].lines_after == 0;
    Construct construct{.diverges = diverges, .ends_kernel = is_last || (ends_side && open_.back().ends_kernel)};
    // The BSYNC of the branch around this one serves for both, if nothing comes between.
    const bool joins_outside = construct.ends_kernel || (ends_side && open_.back().bssy != Line::kNoTarget);
    if (diverges && !joins_outside && barriers_ < kConvergenceBarriers) {
      construct.bssy = result_.jumps.emplace_back(here());
      append(Opcode::kBSSY, {{.kind = OperandKind::kConvergence, .value = barriers_++}, kLabelArg});
    }
    diverged_ += static_cast<int>(diverges);
    construct.top = here();
    open_.push_back(construct);
    if (role_of(marker) == Role::kIf) leave(!condition_of(marker), !has_else);
  }

  bool is_reachable() const { return lines_.back().falls_through() || last_landing_ == here(); }

  void otherwise() {
    const int to_else = std::exchange(open_.back().last_jump, Line::kNoTarget);
    if (is_reachable()) leave({});
    land(to_else);
  }

  // A break at the end of a loop becomes its backward branch. But a loop that ends the kernel usually strides over the
  // grid and runs once, so there an EXIT comes first.
  bool loops_back(int marker, const Construct& loop) const {
    return role_of(marker) == Role::kBreak && is_followed_by(marker, Role::kEndLoop) && !loop.ends_kernel;
  }

  void leave_loop(int marker) {
    if (loops_back(marker, open_.back())) {
      branch(!condition_of(marker), open_.back().top);
    } else {
      leave(condition_of(marker));
    }
  }

  void close(int marker) {
    const Construct construct = open_.back();
    open_.pop_back();
    const bool has_looped = loops_back(marker + 1, construct);
    if (role_of(marker) == Role::kEndLoop && !has_looped) branch({}, construct.top);
    land(construct.last_jump);
    diverged_ -= static_cast<int>(construct.diverges);
    if (construct.bssy == Line::kNoTarget) return;
    append(Opcode::kBSYNC, {{.kind = OperandKind::kConvergence, .value = --barriers_}});
    lines_[construct.bssy].target = here();
  }

  const sass::Target& target_;
  Forms& forms_;
  const Schedule& schedule_;
  std::span<const Schedule::Marker> markers_;
  LinearCode result_;
  std::vector<Line>& lines_ = result_.lines;
  int last_landing_ = 0;
  std::vector<Construct> open_;
  std::uint32_t barriers_ = 0;
  int diverged_ = 0;
};

}  // namespace

LinearCode lay_out(const sass::Target& target, const Schedule& schedule) { return Layout{target, schedule}.run(); }

}  // namespace warpsmith::codegen
