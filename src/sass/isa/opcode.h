// The mnemonics, spelled as NVIDIA spells them. What follows a dot is a modifier: IMAD.WIDE is kIMAD with Mod::kWIDE.
#pragma once

#include <cstdint>
#include <string_view>

// clang-format off
#define WS_SASS_OPCODES(X) \
  /* Moves and selection */ \
  X(MOV) X(SEL) X(PRMT) X(P2R) X(R2P) X(CS2R) X(S2R) X(LEPC) \
  /* Integer arithmetic */ \
  X(IADD3) X(IMAD) X(IABS) X(IMNMX) X(ISETP) X(LEA) X(LOP3) X(PLOP3) X(SHF) X(SGXT) X(BMSK) X(BREV) X(FLO) X(POPC) \
  X(IDP) X(VABSDIFF) X(VABSDIFF4) X(VIADD) X(VIMNMX) X(VIADDMNMX) X(VIMNMX3) \
  /* Floating point */ \
  X(FADD) X(FMUL) X(FFMA) X(FMNMX) X(FSEL) X(FSET) X(FSETP) X(FCHK) X(FSWZADD) X(MUFU) X(DADD) X(DMUL) X(DFMA) \
  X(DSETP) X(HADD2) X(HMUL2) X(HFMA2) X(HMNMX2) X(HSET2) X(HSETP2) \
  /* Conversions */ \
  X(F2F) X(F2I) X(I2F) X(I2I) X(FRND) X(F2FP) X(I2FP) X(F2IP) X(I2IP) \
  /* Tensor cores */ \
  X(HMMA) X(IMMA) X(DMMA) X(BMMA) X(LDSM) X(STSM) X(MOVM) \
  /* Memory */ \
  X(LD) X(LDG) X(LDL) X(LDS) X(LDC) X(ST) X(STG) X(STL) X(STS) X(LDGSTS) X(LDGDEPBAR) X(ATOM) X(ATOMG) X(ATOMS) \
  X(RED) X(REDG) X(QSPC) X(CCTL) X(MEMBAR) X(FENCE) X(ERRBAR) X(CGAERRBAR) X(ARRIVES) X(SYNCS) \
  /* Across a warp or block */ \
  X(SHFL) X(VOTE) X(MATCH) X(REDUX) X(BAR) X(B2R) X(WARPSYNC) X(ENDCOLLECTIVE) X(ELECT) \
  /* Control */ \
  X(BRA) X(BRX) X(BRXU) X(CALL) X(RET) X(EXIT) X(BSSY) X(BSYNC) X(BREAK) X(BMOV) X(BPT) X(YIELD) X(NANOSLEEP) \
  X(DEPBAR) X(NOP) \
  /* The uniform datapath */ \
  X(UMOV) X(ULDC) X(USEL) X(UPRMT) X(UIADD3) X(UIMAD) X(UISETP) X(ULEA) X(ULOP3) X(UPLOP3) X(USHF) X(USGXT) X(UBMSK) \
  X(UBREV) X(UFLO) X(UPOPC) X(UP2UR) X(R2UR) X(S2UR) X(VOTEU)
// clang-format on

namespace warpsmith::sass {

enum class Opcode : std::uint8_t {
#define WS_ENUMERATOR(name) k##name,
  WS_SASS_OPCODES(WS_ENUMERATOR)
#undef WS_ENUMERATOR
      kCount
};

std::string_view name_of(Opcode opcode);

}  // namespace warpsmith::sass
