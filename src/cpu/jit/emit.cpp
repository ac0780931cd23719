// The loops around a routine's sections, and the encoding of its instructions. Only this file includes Xbyak, which
// writes to ordinary memory here.
#include "core/fail.h"
#include "cpu/jit/passes.h"

#if defined(__x86_64__)

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

namespace warpsmith::cpu::jit {
namespace {

using Xbyak::Label;
using Xbyak::Reg64;
using Xbyak::Xmm;

constexpr int kSmallestPage = 4096;

// The same function of three bits, for when its operands come in this order.
std::uint8_t reordered_truth(std::uint8_t truth, std::array<int, 3> order) {
  int reordered = 0;
  for (int entry = 0; entry < 8; ++entry) {
    int original = 0;
    for (int place = 0; place < 3; ++place) original |= (kTruthOfOperand[place] >> entry & 1) << (2 - order[place]);
    reordered |= (truth >> original & 1) << entry;
  }
  return reordered;
}

class Emitter : Xbyak::CodeGenerator {
 public:
  Emitter(const Routine& routine, const Sweep& sweep, std::byte* first, std::size_t room)
      : CodeGenerator(room, first), routine_(routine), vectors_(routine.vectors), streams_(sweep.streams) {
    int next = 0;
    for (const Stream& stream : streams_) {
      const bool has_columns = stream.kind != StreamKind::kRowValue && stream.kind != StreamKind::kExtreme;
      bases_.push_back(has_columns && next < std::ssize(for_streams_) ? &for_streams_[next++] : nullptr);
    }
  }

  using CodeGenerator::getSize;

  // Returns the offset of the entry.
  std::size_t write(const BySection<MachineInstruction>& code) {
    for (const VectorBits& constant : routine_.constants) {
      db(reinterpret_cast<const std::uint8_t*>(constant.data()), vectors_.bytes);
    }
    write_copy(copy_, false);
    write_copy(streaming_copy_, true);
    if (!routine_.rare_paths.empty()) write_call_of_map();
    align_code();
    const std::size_t entry = getSize();
    write_prologue();
    write(code[Section::kSetup]);
    write_rows(code);
    vzeroupper();
    for (int i = kCalleeSaved; i-- > 0;) pop(for_streams_[kCallerSaved + i]);
    ret();
    return entry;
  }

 private:
  static constexpr int kCallerSaved = 3;
  static constexpr int kCalleeSaved = 6;

  // By offset, since the code will move.
  void align_code() { nop(-getSize() % (kCacheLine / 2)); }

  // The arguments of SweepCode come in rdi, rsi, rdx and rcx.
  void write_prologue() {
    endbr64();
    for (int i = 0; i < kCalleeSaved; ++i) push(for_streams_[kCallerSaved + i]);
    mov(table_, rdi);
    mov(rows_, rsi);
    mov(frame_, rcx);
    mov(whole_strides_, rdx);
    and_(whole_strides_, -vectors_.stride());
    and_(edx, vectors_.stride() - 1);
    vmovd(xmm0, edx);
    vpbroadcastd(vector(0), xmm0);
    vmovups(ptr[tail_length()], vector(0));
  }

  void write_rows(const BySection<MachineInstruction>& code) {
    Label row, stride, tail, row_end;
    L(row);
    write(code[Section::kRowStart]);
    load_bases();
    xor_(column_, column_);
    test(whole_strides_, whole_strides_);
    jz(tail, T_NEAR);
    align_code();
    L(stride);
    write(code[Section::kBody]);
    add(column_, vectors_.stride());
    cmp(column_, whole_strides_);
    jb(stride);

    if (!code[Section::kTail].empty() && routine_.may_repeat_columns) {
      // The flags are still those of the comparison, which finds them equal only the first time.
      jne(row_end, T_NEAR);
      mov(eax, dword[tail_length()]);
      lea(column_, ptr[column_ + rax - vectors_.stride()]);
      test(eax, eax);
      jnz(stride);
    }
    L(tail);
    if (!code[Section::kTail].empty()) write_tail(code[Section::kTail]);
    L(row_end);
    write(code[Section::kRowEnd]);
    for (const LateNans& late : routine_.late_nans) mend_nans(late);
    add(table_, static_cast<std::uint32_t>(streams_.size() * sizeof(std::byte*)));
    dec(rows_);
    jnz(row);
  }

  // The lowest registers are never pinned, and hold nothing between rows.
  void mend_nans(const LateNans& late) {
    Label next, done;
    vmovups(ymm0, address(late.saw_nan));
    vtestps(ymm0, ymm0);
    jz(done);
    mov(rax, table_entry(late.stream));
    xor_(column_, column_);
    L(next);
    vmovups(ymm0, ptr[rax + column_ * 4]);
    vcmpunordps(ymm1, ymm0, ymm0);
    vpsrld(ymm2, ymm1, 1);  // The canonical NaN, wherever it is wanted.
    vblendvps(ymm0, ymm0, ymm2, ymm1);
    vmovups(ptr[rax + column_ * 4], ymm0);
    add(column_, vectors_.lanes());
    cmp(column_, whole_strides_);
    jb(next);
    L(done);
  }

  void write_tail(const std::vector<MachineInstruction>& code) {
    Label done;
    cmp(dword[tail_length()], 0);
    je(done, T_NEAR);
    for (int stream = 0; stream < std::ssize(streams_); ++stream) {
      if (streams_[stream].kind == StreamKind::kIn) make_tail_readable(stream);
    }
    load_bases();
    write(code);
    for (int stream = 0; stream < std::ssize(streams_); ++stream) {
      if (streams_[stream].kind != StreamKind::kStore) continue;
      lea(rsi, ptr[frame_ + routine_.tail_copies[stream].offset]);
      find_tail(rdi, stream);
      copy_tail(stream, streams_[stream].streamed_alignment != 0 ? streaming_copy_ : copy_);
    }
    L(done);
  }

  // Reading past a row's end does no harm within a page. Otherwise the stream is turned to a copy.
  void make_tail_readable(int stream) {
    const int size = streams_[stream].size;
    Label readable;
    find_tail(rsi, stream);
    mov(eax, esi);
    and_(eax, kSmallestPage - 1);
    cmp(eax, kSmallestPage - vectors_.stride() * size);
    jbe(readable);
    lea(rdi, ptr[frame_ + routine_.tail_copies[stream].offset]);
    imul(rax, column_, -size);
    add(rax, rdi);
    mov(table_entry(stream), rax);
    copy_tail(stream, copy_);
    L(readable);
  }

  void find_tail(const Reg64& to, int stream) {
    mov(to, table_entry(stream));
    lea(to, ptr[to + column_ * streams_[stream].size]);
  }

  void copy_tail(int stream, const Label& subroutine) {
    imul(ecx, dword[tail_length()], streams_[stream].size);
    call(subroutine);
  }

  // A subroutine that copies ecx bytes from rsi to rdi.
  void write_copy(Label& start, bool is_streaming) {
    const auto advance = [&](int bytes) {
      add(rsi, bytes);
      add(rdi, bytes);
    };
    Label blocks, pieces;
    L(start);
    if (!is_streaming) {
      cmp(ecx, vectors_.bytes);
      jb(blocks);
      vmovups(vector(0), ptr[rsi]);
      vmovups(ptr[rdi], vector(0));
      advance(vectors_.bytes);
      sub(ecx, vectors_.bytes);
      jmp(start);
    }
    L(blocks);
    if (!is_streaming && vectors_.are_avx512()) {
      mov(rax, -1);
      bzhi(rax, rax, rcx);
      kmovq(k1, rax);
      vmovdqu8(zmm0 | k1 | T_z, ptr[rsi]);
      vmovdqu8(ptr[rdi] | k1, zmm0);
      return ret();
    }
    sub(ecx, kBlockBytes);  // The low bits stay as they are.
    jb(pieces);
    vmovups(xmm0, ptr[rsi]);
    is_streaming ? vmovntps(ptr[rdi], xmm0) : vmovups(ptr[rdi], xmm0);
    advance(kBlockBytes);
    jmp(blocks);
    L(pieces);
    for (int bytes = kBlockBytes / 2; bytes > 0; bytes /= 2) {
      Label done;
      test(cl, bytes);
      jz(done);
      mov(rax.changeBit(8 * bytes), ptr[rsi]);
      mov(ptr[rdi], rax.changeBit(8 * bytes));
      advance(bytes);
      L(done);
    }
    ret();
  }

  void write_call_if_any(const MachineInstruction& instruction) {
    const RarePath& path = routine_.rare_paths[instruction.result.index];
    const Xmm rare = vector(instruction.operands[0].index);
    Label usual;
    if (vectors_.are_avx512()) {
      vptestmd(k1, rare, rare);
      kortestw(k1, k1);
    } else {
      vptest(rare, rare);
    }
    jz(usual);
    push(rdi);
    push(rsi);
    mov(rax, std::bit_cast<std::uintptr_t>(path.map));
    lea(rdi, ptr[frame_ + instruction.result.offset]);
    mov(esi, path.size * vectors_.stride());
    call(call_of_map_);
    pop(rsi);
    pop(rdi);
    L(usual);
  }

  // A subroutine that runs the Map in rax on the exchange at rdi, whose arrays are rsi bytes long. It keeps all other
  // registers. With the pushes so far, these leave the stack aligned as the ABI wants it.
  void write_call_of_map() {
    const std::array saved{rdx, rcx, r8, r9, r10, r11};
    constexpr int kOperandBytes = RarePath::kMostOperands * sizeof(cpu::Operand);
    const auto saved_vector = [&](int number) { return ptr[rsp + kOperandBytes + number * vectors_.bytes]; };
    const int room = kOperandBytes + vectors_.registers() * vectors_.bytes;
    L(call_of_map_);
    for (const Reg64& each : saved) push(each);
    sub(rsp, room);
    for (int number = 0; number < vectors_.registers(); ++number) vmovups(saved_vector(number), vector(number));
    vzeroupper();
    mov(rdx, rdi);
    for (std::size_t at = 0; at < kOperandBytes; at += sizeof(cpu::Operand)) {
      add(rdi, rsi);
      mov(ptr[rsp + at + offsetof(cpu::Operand, data)], rdi);
      mov(byte[rsp + at + offsetof(cpu::Operand, repeats)], 0);
    }
    mov(rdi, rsp);
    mov(esi, vectors_.stride());
    call(rax);
    for (int number = 0; number < vectors_.registers(); ++number) vmovups(vector(number), saved_vector(number));
    add(rsp, room);
    for (auto each = saved.rbegin(); each != saved.rend(); ++each) pop(*each);
    ret();
  }

  void load_bases() {
    for (int stream = 0; stream < std::ssize(streams_); ++stream) {
      if (bases_[stream] != nullptr) mov(*bases_[stream], table_entry(stream));
    }
  }

  Xbyak::RegExp tail_length() const { return frame_ + Routine::kTailLength.offset; }
  Xbyak::Address table_entry(int stream) const { return qword[table_ + stream * sizeof(std::byte*)]; }

  // The register's low bytes: all of them, or a half or a quarter.
  Xmm vector(int number, int fraction = 1) const {
    const int bytes = std::max(vectors_.bytes / fraction, kBlockBytes);
    return Xmm(bytes == 64 ? Xmm::ZMM : bytes == 32 ? Xmm::YMM : Xmm::XMM, number);
  }

  // It may load rax, so an instruction has at most one.
  Xbyak::Address address(Place place) {
    const Xbyak::AddressFrame& sized = vectors_.are_avx512() ? zword : yword;
    if (place.space == Space::kConstants) return sized[rip + static_cast<const void*>(getCode() + place.offset)];
    if (place.space == Space::kFrame || place.space == Space::kExchange) return sized[frame_ + place.offset];
    const Reg64* base = bases_[place.index];
    if (base == nullptr) {
      mov(rax, table_entry(place.index));
      base = &rax;
    }
    if (place.space == Space::kRowStart) return sized[*base + place.offset];
    return sized[*base + column_ * streams_[place.index].size + place.offset];
  }

  void write(const std::vector<MachineInstruction>& code) {
    for (const MachineInstruction& instruction : code) {
      if (instruction.opcode == Opcode::kCallIfAny) {
        write_call_if_any(instruction);
      } else if (instruction.opcode >= Opcode::kStore) {
        write_access(instruction);
      } else if (overwrites_an_operand(instruction.opcode, vectors_)) {
        write_overwriting(instruction);
      } else if (instruction.opcode >= Opcode::kAdd) {
        with_operand(instruction.operands[1], instruction.opcode == Opcode::kJoin ? 2 : 1,
                     [&](const Xbyak::Operand& b) { write_binary(instruction, b); });
      } else {
        with_operand(instruction.operands[0], fraction_read_by(instruction.opcode),
                     [&](const Xbyak::Operand& a) { write_unary(instruction, a); });
      }
    }
  }

  static int fraction_read_by(Opcode opcode) {
    if (opcode == Opcode::kExtendBytes || opcode == Opcode::kSignExtendBytes) return 4;
    return opcode >= Opcode::kFloatToDouble && opcode < Opcode::kExtendBytes ? 2 : 1;
  }

  template <typename Write>
  void with_operand(Place place, int fraction, Write write_with) {
    place.space == Space::kRegister ? write_with(vector(place.index, fraction)) : write_with(address(place));
  }

  void write_access(const MachineInstruction& instruction) {
    const Xbyak::Address to = address(instruction.result);
    const int from = instruction.operands[0].index;
    if (instruction.opcode == Opcode::kPrefetch) return prefetcht0(ptr[to.getRegExp()]);
    if (instruction.opcode == Opcode::kStore) return vmovups(to, vector(from));
    vmovntps(to, instruction.opcode == Opcode::kStream ? vector(from) : Xmm(from));
  }

  void write_unary(const MachineInstruction& instruction, const Xbyak::Operand& a) {
    const Xmm d = vector(instruction.result.index);
    const Xmm half = vector(instruction.result.index, 2);
    const int source = instruction.operands[0].index;
    const bool wide = instruction.wide;
    const std::uint8_t immediate = instruction.immediate;
    const bool avx512 = vectors_.are_avx512();
    // clang-format off
    switch (instruction.opcode) {
      case Opcode::kCopy:          return vmovups(d, a);
      case Opcode::kBroadcast:
        if (immediate != 0) return immediate == 1 ? vpbroadcastb(d, a) : vpbroadcastw(d, a);
        return wide ? vpbroadcastq(d, a) : vpbroadcastd(d, a);
      case Opcode::kSqrt:          return wide ? vsqrtpd(d, a) : vsqrtps(d, a);
      case Opcode::kExponent:      return wide ? vgetexppd(d, a) : vgetexpps(d, a);
      case Opcode::kSignificand:   return wide ? vgetmantpd(d, a, 0) : vgetmantps(d, a, 0);
      case Opcode::kIntToFloat:    return wide ? vcvtqq2pd(d, a) : vcvtdq2ps(d, a);
      case Opcode::kTruncate:      return wide ? vcvttpd2qq(d, a) : vcvttps2dq(d, a);
      case Opcode::kFloatToDouble: return vcvtps2pd(d, a);
      case Opcode::kIntToDouble:   return vcvtdq2pd(d, a);
      case Opcode::kSignExtend:    return vpmovsxdq(d, a);
      case Opcode::kHalfToFloat:   return vcvtph2ps(d, a);
      case Opcode::kExtendHalves:  return vpmovzxwd(d, a);
      case Opcode::kExtendBytes:   return vpmovzxbd(d, a);
      case Opcode::kSignExtendHalves: return vpmovsxwd(d, a);
      case Opcode::kSignExtendBytes:  return vpmovsxbd(d, a);
      case Opcode::kDoubleToFloat: return vcvtpd2ps(half, a);
      case Opcode::kDoubleToInt:   return vcvttpd2dq(half, a);
      case Opcode::kLongToFloat:   return vcvtqq2ps(half, a);
      case Opcode::kFloatToHalf:   return vcvtps2ph(half, vector(source), 0);  // To nearest even.
      case Opcode::kShiftLeft:     return wide ? vpsllq(d, a, immediate) : vpslld(d, a, immediate);
      case Opcode::kShiftRight:    return wide ? vpsrlq(d, a, immediate) : vpsrld(d, a, immediate);
      case Opcode::kShiftHalvesLeft:        return vpsllw(d, a, immediate);
      case Opcode::kShiftHalvesRight:       return vpsrlw(d, a, immediate);
      case Opcode::kShiftSignedHalvesRight: return vpsraw(d, a, immediate);
      case Opcode::kRound:
        if (avx512) return wide ? vrndscalepd(d, a, immediate) : vrndscaleps(d, a, immediate);
        return wide ? vroundpd(d, a, immediate) : vroundps(d, a, immediate);
      case Opcode::kHighHalf:
        return avx512 ? vextractf64x4(half, Xbyak::Zmm(source), 1) : vextractf128(half, Xbyak::Ymm(source), 1);
      case Opcode::kBlock:
        return avx512 ? vextractf32x4(Xmm(d.getIdx()), Xbyak::Zmm(source), immediate)
                      : vextractf128(half, Xbyak::Ymm(source), immediate);
      default:                     WS_UNREACHABLE();
    }
    // clang-format on
  }

  void write_binary(const MachineInstruction& instruction, const Xbyak::Operand& b) {
    const Xmm d = vector(instruction.result.index);
    const Xmm a = vector(instruction.operands[0].index);
    const bool wide = instruction.wide;
    if (instruction.immediate != 0 && instruction.opcode != Opcode::kCompare) return write_narrow(instruction, d, a, b);
    // clang-format off
    switch (instruction.opcode) {
      case Opcode::kAdd:         return wide ? vaddpd(d, a, b) : vaddps(d, a, b);
      case Opcode::kSubtract:    return wide ? vsubpd(d, a, b) : vsubps(d, a, b);
      case Opcode::kMultiply:    return wide ? vmulpd(d, a, b) : vmulps(d, a, b);
      case Opcode::kDivide:      return wide ? vdivpd(d, a, b) : vdivps(d, a, b);
      case Opcode::kLesser:      return wide ? vminpd(d, a, b) : vminps(d, a, b);
      case Opcode::kGreater:     return wide ? vmaxpd(d, a, b) : vmaxps(d, a, b);
      case Opcode::kAnd:         return vandps(d, a, b);
      case Opcode::kOr:          return vorps(d, a, b);
      case Opcode::kXor:         return vxorps(d, a, b);
      case Opcode::kIntAdd:      return wide ? vpaddq(d, a, b) : vpaddd(d, a, b);
      case Opcode::kIntSubtract: return wide ? vpsubq(d, a, b) : vpsubd(d, a, b);
      case Opcode::kIntMultiply: return wide ? vpmuludq(d, a, b) : vpmulld(d, a, b);
      case Opcode::kIntMin:      return wide ? vpminsq(d, a, b) : vpminsd(d, a, b);
      case Opcode::kIntMax:      return wide ? vpmaxsq(d, a, b) : vpmaxsd(d, a, b);
      case Opcode::kUnsignedMin: return vpminud(d, a, b);
      case Opcode::kUnsignedMax: return vpmaxud(d, a, b);
      case Opcode::kHighProductOfHalves: return vpmulhuw(d, a, b);
      case Opcode::kDistanceOfBytes:     return vpsadbw(d, a, b);
      case Opcode::kShiftLeftBy:        return wide ? vpsllvq(d, a, b) : vpsllvd(d, a, b);
      case Opcode::kShiftRightBy:       return wide ? vpsrlvq(d, a, b) : vpsrlvd(d, a, b);
      case Opcode::kSignedShiftRightBy: return wide ? vpsravq(d, a, b) : vpsravd(d, a, b);
      case Opcode::kLowWords:    return vshufps(d, a, b, 0b10'00'10'00);
      case Opcode::kPackWords:   return vpackusdw(d, a, b);
      case Opcode::kPackHalves:  return vpackuswb(d, a, b);
      case Opcode::kSelect:      return vblendvps(d, vector(instruction.operands[2].index), b, a);
      case Opcode::kScale:       return wide ? vscalefpd(d, a, b) : vscalefps(d, a, b);
      case Opcode::kBlend:       return wide ? vblendmpd(d | k1, a, b) : vblendmps(d | k1, a, b);
      case Opcode::kPermute:
      case Opcode::kJoin:        return write_across_blocks(instruction, b);
      default:                   break;
    }
    // clang-format on
    if (!vectors_.are_avx512()) return write_comparison(instruction, d, a, b);
    write_comparison(instruction, k1, a, b);
    if (instruction.result.space == Space::kOpmask) return;
    wide ? vpmovm2q(d, k1) : vpmovm2d(d, k1);
  }

  void write_narrow(const MachineInstruction& instruction, const Xmm& d, const Xmm& a, const Xbyak::Operand& b) {
    const bool bytes = instruction.immediate == 1;
    // clang-format off
    switch (instruction.opcode) {
      case Opcode::kIntAdd:      return bytes ? vpaddb(d, a, b) : vpaddw(d, a, b);
      case Opcode::kIntSubtract: return bytes ? vpsubb(d, a, b) : vpsubw(d, a, b);
      case Opcode::kIntMultiply: return vpmullw(d, a, b);
      case Opcode::kIntMin:      return bytes ? vpminsb(d, a, b) : vpminsw(d, a, b);
      case Opcode::kIntMax:      return bytes ? vpmaxsb(d, a, b) : vpmaxsw(d, a, b);
      case Opcode::kUnsignedMin: return bytes ? vpminub(d, a, b) : vpminuw(d, a, b);
      case Opcode::kUnsignedMax: return bytes ? vpmaxub(d, a, b) : vpmaxuw(d, a, b);
      default:                   WS_UNREACHABLE();
    }
    // clang-format on
  }

  void write_across_blocks(const MachineInstruction& instruction, const Xbyak::Operand& b) {
    const int d = instruction.result.index;
    const int a = instruction.operands[0].index;
    using Xbyak::Ymm, Xbyak::Zmm;
    if (instruction.opcode == Opcode::kPermute) {
      vectors_.are_avx512() ? vpermd(Zmm(d), Zmm(a), b) : vpermd(Ymm(d), Ymm(a), b);
    } else {
      vectors_.are_avx512() ? vinsertf64x4(Zmm(d), Zmm(a), b, 1) : vinsertf128(Ymm(d), Ymm(a), b, 1);
    }
  }

  template <typename Mask>
  void write_comparison(const MachineInstruction& instruction, const Mask& d, const Xmm& a, const Xbyak::Operand& b) {
    const bool wide = instruction.wide;
    if (instruction.opcode == Opcode::kIntEqual) return wide ? vpcmpeqq(d, a, b) : vpcmpeqd(d, a, b);
    if (instruction.opcode == Opcode::kIntGreater) return wide ? vpcmpgtq(d, a, b) : vpcmpgtd(d, a, b);
    wide ? vcmppd(d, a, b, instruction.immediate) : vcmpps(d, a, b, instruction.immediate);
  }

  // The encoding takes the result's register first and memory last, and has a form for each order of the operands.
  void write_overwriting(const MachineInstruction& instruction) {
    const std::array<Place, 3>& operands = instruction.operands;
    int first = 0;
    while (!operands[first].is_register(instruction.result.index)) ++first;
    int second = first == 0 ? 1 : 0;
    int third = 3 - first - second;
    if (operands[second].space != Space::kRegister) std::swap(second, third);
    const Xmm d = vector(instruction.result.index);
    const Xmm a = vector(operands[second].index);
    const bool wide = instruction.wide;
    with_operand(operands[third], 1, [&](const Xbyak::Operand& b) {
      if (instruction.opcode == Opcode::kFixUp) return wide ? vfixupimmpd(d, a, b, 0) : vfixupimmps(d, a, b, 0);
      if (instruction.opcode != Opcode::kFma) {
        constexpr std::uint8_t kTruthOfSelect = 0xCA;
        const std::uint8_t truth = instruction.opcode == Opcode::kSelect ? kTruthOfSelect : instruction.immediate;
        return vpternlogd(d, a, b, reordered_truth(truth, {first, second, third}));
      }
      if (first == 2) return wide ? vfmadd231pd(d, a, b) : vfmadd231ps(d, a, b);
      if (second == 2) return wide ? vfmadd132pd(d, a, b) : vfmadd132ps(d, a, b);
      wide ? vfmadd213pd(d, a, b) : vfmadd213ps(d, a, b);
    });
  }

  const Routine& routine_;
  const Vectors vectors_;
  const std::vector<Stream>& streams_;

  const Reg64 column_ = rdx;
  const Reg64 table_ = r8;  // At the row in hand.
  const Reg64 rows_ = r9;
  const Reg64 whole_strides_ = r10;  // In columns.
  const Reg64 frame_ = r11;
  const std::array<Reg64, kCallerSaved + kCalleeSaved> for_streams_{rsi, rdi, rcx, rbx, rbp, r12, r13, r14, r15};
  std::vector<const Reg64*> bases_;  // By stream. Null for one whose address is read from the table at each use.
  Label copy_;
  Label streaming_copy_;
  Label call_of_map_;
};

}  // namespace

std::size_t emit(const Routine& routine, const BySection<MachineInstruction>& code, const Sweep& sweep,
                 std::vector<std::byte>& image) {
  // Generous bounds on the bytes of each.
  std::size_t room = 1024 + 128 * sweep.streams.size() + sizeof(VectorBits) * routine.constants.size();
  if (!routine.rare_paths.empty()) room += 1024 + 64 * routine.rare_paths.size();
  for (const std::vector<MachineInstruction>& section : code.lists) room += 32 * section.size();
  const std::size_t start = round_up(std::ssize(image), kCacheLine);
  image.resize(start + room);
  Emitter emitter(routine, sweep, image.data() + start, room);
  const std::size_t entry = emitter.write(code);
  image.resize(start + emitter.getSize());
  return start + entry;
}

}  // namespace warpsmith::cpu::jit

#else

// No other architecture has a vector width that asks for code.
std::size_t warpsmith::cpu::jit::emit(const Routine&, const BySection<MachineInstruction>&, const Sweep&,
                                      std::vector<std::byte>&) {
  WS_UNREACHABLE();
}

#endif
