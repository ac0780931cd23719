// Runs the line-number programs of DWARF 2 to 4 (section 6.2 of each standard). ptxas writes version 2.
#include <string>

#include "sass/cubin/dwarf/lines.h"

namespace warpsmith::sass::dwarf {
namespace {

enum class LineOpcode : std::uint8_t {
  kExtended = 0,
  kCopy = 1,
  kAdvancePc = 2,
  kAdvanceLine = 3,
  kSetFile = 4,
  kConstAddPc = 8,
  kFixedAdvancePc = 9,
};

// The last is NVIDIA's. It gives the row of this sequence, counted from 1, that the next rows were inlined at.
enum class ExtendedOpcode : std::uint8_t { kEndSequence = 1, kSetAddress = 2, kInlinedCall = 0x90 };

constexpr std::size_t kLongestPath = 4096;
constexpr std::size_t kMostFiles = 1 << 14;

class LineProgram {
 public:
  LineProgram(Cursor unit, std::uint64_t offset, Lines& lines)
      : program_(unit), lines_(lines), files_(lines.files_of_table[offset]) {}

  void run() {
    const std::uint64_t version = program_.fixed(2);
    if (version < 2 || version > 4) return;
    read_header(program_.take(program_.fixed(4)), version);
    start_sequence();
    while (!program_.done()) step();
  }

 private:
  struct Registers {
    CodeAddress address;
    std::uint64_t file = 1;
    std::uint64_t line = 1;
    std::uint64_t inlined_at = 0;
  };

  void read_header(Cursor header, std::uint64_t version) {
    instruction_length_ = header.fixed(1);
    header.take(version >= 4 ? 2 : 1);  // The operations in an instruction, and whether rows start statements.
    line_base_ = static_cast<std::int8_t>(header.fixed(1));  // NOLINT(bugprone-signed-char-misuse): it has a sign.
    line_range_ = header.fixed(1);
    first_special_ = header.fixed(1);
    if (line_range_ == 0) damaged("a line range of 0");
    for (std::uint64_t opcode = 1; opcode < first_special_; ++opcode) operand_counts_.push_back(header.fixed(1));

    std::vector<std::string_view> folders{""};
    for (std::string_view folder; !(folder = header.string()).empty();) folders.push_back(folder);
    for (std::string_view name; !(name = header.string()).empty();) {
      const std::uint64_t index = header.unsigned_leb();
      header.unsigned_leb();  // Its time, which a fresh checkout changes.
      const std::uint64_t size = header.unsigned_leb();
      if (index >= folders.size()) damaged("a file in a folder that it does not list");
      const std::string_view folder = name.starts_with('/') ? "" : folders[index];
      if (folder.size() + name.size() > kLongestPath || lines_.files.size() == kMostFiles) damaged("too many paths");
      const std::string path = std::string{folder}.append(folder.empty() ? "" : "/").append(name);
      files_.push_back(&lines_.files.emplace_back(SourceFile::at(path, size)));
    }
  }

  void start_sequence() {
    now_ = {};
    first_frame_ = lines_.frames.size();
  }

  // Of several rows at one address the last holds. Those before it are there to be named as call sites.
  void add_row() {
    const bool has_caller = now_.inlined_at != 0 && now_.inlined_at <= lines_.frames.size() - first_frame_;
    const auto caller = has_caller ? static_cast<std::uint32_t>(first_frame_ + now_.inlined_at - 1) : kNoFrame;
    lines_.rows[now_.address] = lines_.add_frame(files_, now_.file, now_.line, caller);
  }

  void advance(std::uint64_t instructions) { now_.address.offset += instructions * instruction_length_; }

  void step() {
    const std::uint64_t opcode = program_.fixed(1);
    if (opcode >= first_special_) {
      advance((opcode - first_special_) / line_range_);
      now_.line += line_base_ + (opcode - first_special_) % line_range_;
      return add_row();
    }
    switch (static_cast<LineOpcode>(opcode)) {
      case LineOpcode::kExtended:
        return step_extended();
      case LineOpcode::kCopy:
        return add_row();
      case LineOpcode::kAdvancePc:
        return advance(program_.unsigned_leb());
      case LineOpcode::kAdvanceLine:
        now_.line += program_.signed_leb();
        return;
      case LineOpcode::kSetFile:
        now_.file = program_.unsigned_leb();
        return;
      case LineOpcode::kConstAddPc:
        return advance((255 - first_special_) / line_range_);
      case LineOpcode::kFixedAdvancePc:
        now_.address.offset += program_.fixed(2);
        return;
    }
    for (int operand = 0; operand < operand_counts_[opcode - 1]; ++operand) program_.unsigned_leb();
  }

  void step_extended() {
    const std::uint64_t size = program_.unsigned_leb();
    Cursor operands = program_.take(size);
    if (size == 0) return;  // ptxas starts each program with two of these.
    switch (static_cast<ExtendedOpcode>(operands.fixed(1))) {
      case ExtendedOpcode::kEndSequence:
        lines_.rows.try_emplace(now_.address, kNoFrame);
        return start_sequence();
      case ExtendedOpcode::kSetAddress:
        now_.address = operands.relocated(size - 1);
        return;
      case ExtendedOpcode::kInlinedCall:
        now_.inlined_at = operands.unsigned_leb();
        return;
    }
  }

  Cursor program_;
  Lines& lines_;
  std::vector<const SourceFile*>& files_;

  std::uint64_t instruction_length_ = 1;
  std::int64_t line_base_ = 0;
  std::uint64_t line_range_ = 1;
  std::uint64_t first_special_ = 0;
  std::vector<std::uint8_t> operand_counts_;

  Registers now_;
  std::size_t first_frame_ = 0;  // Of this sequence.
};

}  // namespace

void read_line_tables(const Section& debug_line, Lines& lines) {
  for (Cursor tables{debug_line}; !tables.done();) {
    const std::uint64_t offset = tables.position();
    if (const Cursor unit = tables.take(tables.fixed(4)); !unit.done()) LineProgram{unit, offset, lines}.run();
  }
}

}  // namespace warpsmith::sass::dwarf
