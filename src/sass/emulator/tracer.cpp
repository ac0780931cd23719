#include "sass/emulator/tracer.h"

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "sass/emulator/semantics/addressing.h"
#include "sass/emulator/semantics/numbers.h"
#include "sass/isa/demangle.h"
#include "sass/isa/syntax.h"

namespace warpsmith::emulator {
namespace {

// Registers have no types, so a trace shows a float only where the instruction says that it is one.
enum class Reading : std::uint8_t { kBits, kF32, kF64, kHalves };

Reading reading_of(const Issue& issue, bool is_result) {
  using enum Opcode;
  const auto is_among = [&](std::initializer_list<Opcode> opcodes) {
    return std::ranges::find(opcodes, issue.opcode()) != opcodes.end();
  };
  if (is_among({kDADD, kDMUL, kDFMA, kDSETP})) return Reading::kF64;
  if (is_among({kHADD2, kHMUL2, kHFMA2, kHMNMX2, kHSETP2})) {
    return is_result && issue.has(Mod::kF32) ? Reading::kF32 : Reading::kHalves;
  }
  const bool is_plain_mufu = issue.opcode() == kMUFU && issue.which({Mod::kRCP64H, Mod::kRSQ64H, Mod::kF16, Mod::kBF16,
                                                                     Mod::kF16x2, Mod::kBF16x2}) == Mod::kNone;
  const bool is_f32 =
      is_plain_mufu || is_among({kFADD, kFMUL, kFFMA, kFMNMX, kFSETP}) || (is_result && issue.opcode() == kI2FP);
  return is_f32 ? Reading::kF32 : Reading::kBits;
}

std::uint32_t traced_bits(const Warp& warp, sass::RegisterFile file, int index, int lane) {
  using sass::RegisterFile;
  if (file == RegisterFile::kGeneral) return warp.registers[index][lane];
  if (file == RegisterFile::kUniform) return warp.uniforms[index];
  return has_lane(file == RegisterFile::kPredicate ? warp.predicates[index] : warp.uniform_predicates[index], lane);
}

std::string traced_number(const Issue& issue, const sass::Access& access, int word, int lane, bool is_result) {
  if (access.file != sass::RegisterFile::kGeneral && access.file != sass::RegisterFile::kUniform) return "";
  const auto bits = [&](int at) { return traced_bits(issue.warp, access.file, access.first + at, lane); };
  switch (reading_of(issue, is_result)) {
    case Reading::kF32:
      return strf("{}", std::bit_cast<float>(bits(word)));
    case Reading::kF64:
      return word == 1 ? strf("{}", std::bit_cast<double>(std::uint64_t{bits(1)} << 32 | bits(0))) : "";
    case Reading::kHalves: {
      const HalfFormat format{issue.has(Mod::kBF16V2)};
      return strf("{},{}", format.widen(bits(word)), format.widen(bits(word) >> 16));
    }
    default:
      return "";
  }
}

void add_registers(std::vector<TracedRegister>& registers, const Issue& issue, const sass::Access& access, int lane,
                   bool is_result) {
  for (int word = 0; word < access.count; ++word) {
    std::string name = sass::register_name(access.file, access.first + word);
    if (std::ranges::count(registers, name, &TracedRegister::name) != 0) continue;
    registers.push_back({std::move(name), traced_bits(issue.warp, access.file, access.first + word, lane),
                         traced_number(issue, access, word, lane, is_result)});
  }
}

// Copies move their bytes in small pieces, and in any order.
void join_ranges(std::vector<TracedMemory>& pieces) {
  std::ranges::stable_sort(pieces, {}, [](const TracedMemory& piece) { return std::tie(piece.name, piece.offset); });
  std::vector<TracedMemory> ranges;
  for (TracedMemory& piece : pieces) {
    TracedMemory* last = ranges.empty() || ranges.back().name != piece.name ? nullptr : &ranges.back();
    if (last == nullptr || piece.offset > last->offset + last->bytes.size()) {
      ranges.push_back(std::move(piece));
      continue;
    }
    const std::size_t start = piece.offset - last->offset;
    last->bytes.resize(std::max(last->bytes.size(), start + piece.bytes.size()));
    std::ranges::copy(piece.bytes, last->bytes.data() + start);
  }
  pieces = std::move(ranges);
}

}  // namespace

Tracer::Tracer(const Trace& trace, const sass::Kernel& kernel, const LaunchShape& shape,
               std::span<const Region> regions)
    : trace_{trace}, regions_{regions.begin(), regions.end()}, kernel_{sass::brief_name(kernel.name)} {
  const Dim3& index = trace.thread.thread;
  const auto thread = static_cast<int>((index.z * shape.block.y + index.y) * shape.block.x + index.x);
  warp_ = thread / kWarpSize;
  lane_ = thread % kWarpSize;
  step_.kernel = kernel_;
  step_.thread = trace.thread;
}

std::unique_ptr<Tracer> tracer_for(const Options& options, const sass::Kernel& kernel, const LaunchShape& shape,
                                   std::span<const Region> regions) {
  if (!options.trace || !has_thread(shape, options.trace->thread)) return nullptr;
  return std::make_unique<Tracer>(*options.trace, kernel, shape, regions);
}

bool Tracer::follows(const Block& block, int warp) const {
  return warp == warp_ && block.coordinates() == trace_.thread.block;
}

void Tracer::step(const Issue& issue, const std::function<void()>& execute) {
  if (!has_lane(issue.warp.flow.active(), lane_)) return execute();
  const bool passes_guard = has_lane(issue.lanes, lane_);
  begin(issue);
  issue_ = passes_guard ? &issue : nullptr;
  try {
    execute();
  } catch (...) {
    finish(TraceStep::Outcome::kFaulted);
    throw;
  }
  if (passes_guard && !has_lane(issue.lanes, lane_)) return finish(TraceStep::Outcome::kFaulted);  // It was left out.
  if (passes_guard) note_writes(issue);
  finish(passes_guard ? TraceStep::Outcome::kExecuted : TraceStep::Outcome::kSkipped);
}

void Tracer::begin(const Issue& issue) {
  const DecodedWord& decoded = issue.decoded;
  step_.address = decoded.index * sass::kWordBytes;
  step_.instruction =
      decoded.is_known ? sass::print(issue.target(), decoded.instruction, {.address = step_.address}) : "(unknown)";
  const std::optional<sass::SourceLine> line = issue.block.program().kernel().source.line_at(step_.address);
  step_.source = line ? line->brief() : "";
  step_.reads = step_.writes = {};
  written_.clear();
  if (!decoded.is_runnable) return;
  const bool passes_guard = has_lane(issue.lanes, lane_);
  for (const sass::Access& read : decoded.footprint.reads()) {
    const bool is_descriptor = read.file == sass::RegisterFile::kUniform && read.operand != sass::Access::kGuard &&
                               decoded.instruction.operands[read.operand].has(Operand::kDescriptor);
    if (read.operand == sass::Access::kGuard || (passes_guard && !is_descriptor)) {
      add_registers(step_.reads.registers, issue, read, lane_, false);
    }
  }
  if (passes_guard) read_constant(issue);
}

// Nearly any instruction may name a constant, so the way to those is left without a test for a tracer.
void Tracer::read_constant(const Issue& issue) {
  const Operand* constant = issue.decoded.instruction.find(Kind::kConstant);
  if (constant == nullptr) return;
  const bool is_load =
      issue.opcode() == Opcode::kLDC || issue.opcode() == Opcode::kULDC || issue.opcode() == Opcode::kLDCU;
  const bool is_addend = issue.has(Mod::kWIDE) && constant == &issue.source(2);
  const std::uint32_t size = is_load                                                  ? access_size(issue)
                             : is_addend || reading_of(issue, false) == Reading::kF64 ? 8
                                                                                      : 4;
  const std::uint32_t offset = constant->value + (is_load ? issue.words(sass::reg(constant->index))[lane_] : 0) +
                               (constant->has(Operand::kAddsUniform) ? issue.uniform(constant->uniform) : 0);
  const std::span<const std::byte> bank = issue.block.grid().constants()[constant->bank].bytes;
  if (std::uint64_t{offset} + size > bank.size()) return;  // The instruction is about to fault.
  const std::span<const std::byte> bytes = bank.subspan(offset, size);
  step_.reads.memory.push_back({strf("c[{:#x}]", constant->bank), offset, {bytes.begin(), bytes.end()}});
}

void Tracer::touch(Space space, const Pairs& addresses, const Pairs& host, Mask lanes, std::uint32_t size, Use use) {
  if (issue_ == nullptr) return;
  // Where lanes store copies of one value, one of them stands for the rest.
  const bool has_replicas = issue_->decoded.replicas.lane_bits != 0;
  lanes &= has_replicas ? lanes_equal_to(addresses, addresses[lane_]) : kLaneBit[lane_];
  if (lanes == 0) return;
  for (const Space part : {Space::kGlobal, Space::kShared, Space::kLocal}) {
    if (space == Space::kGeneric && has_lane(lanes_in(part, addresses), lane_)) space = part;
  }
  touch(space, reinterpret_cast<const std::byte*>(host[first_lane(lanes)]), kAllLanes, size, use);
}

void Tracer::touch(Space space, const std::byte* host, Mask lanes, std::uint32_t size, Use use) {
  if (issue_ == nullptr || !has_lane(lanes, lane_)) return;
  Touched touched = locate(space, host);
  touched.size = size;
  if (use != Use::kWrite) {
    touched.before.assign(host, host + size);
    step_.reads.memory.push_back({touched.name, touched.offset, touched.before});
  }
  if (use != Use::kRead) written_.push_back(std::move(touched));
}

Tracer::Touched Tracer::locate(Space space, const std::byte* host) const {
  Block& block = issue_->block;
  const auto offset_in = [&](const std::byte* start) {
    return std::uint64_t{reinterpret_cast<std::uintptr_t>(host) - reinterpret_cast<std::uintptr_t>(start)};
  };
  if (space == Space::kLocal) return {"local", offset_in(block.stack(issue_->thread(lane_)).data()), host};
  if (space == Space::kShared) {
    const std::uint64_t place = offset_in(block.cluster().shared());
    const std::uint32_t stride = block.cluster().shared_stride();
    const auto rank = static_cast<int>(place / stride);
    return {rank == block.rank() ? "shared" : strf("shared of rank {}", rank), place % stride, host};
  }
  for (const Region& region : regions_) {
    const std::uint64_t offset = offset_in(region.bytes.data());
    if (offset < region.bytes.size()) return {std::string{region.name}, offset, host};
  }
  return {"global", offset_in(nullptr), host};
}

void Tracer::note_writes(const Issue& issue) {
  for (const sass::Access& write : issue.decoded.footprint.writes()) {
    add_registers(step_.writes.registers, issue, write, lane_, true);
  }
  for (const Touched& touched : written_) {
    std::vector<std::byte> after{touched.host, touched.host + touched.size};
    if (after != touched.before) step_.writes.memory.push_back({touched.name, touched.offset, std::move(after)});
  }
}

void Tracer::finish(TraceStep::Outcome outcome) {
  issue_ = nullptr;
  step_.outcome = outcome;
  join_ranges(step_.reads.memory);
  join_ranges(step_.writes.memory);
  if (trace_.sink) {
    trace_.sink(step_);
  } else {
    std::fputs(trace_text(step_).c_str(), stderr);
  }
  ++step_.number;
}

}  // namespace warpsmith::emulator
