// The mnemonics, spelled as NVIDIA spells them. What follows a dot is a modifier: IMAD.WIDE is kIMAD with Mod::kWIDE.
#pragma once

#include <cstdint>
#include <string_view>

// clang-format off
#define WS_SASS_OPCODES(_) \
  /* Moves and selection */ \
  _(MOV) _(SEL) _(PRMT) _(P2R) _(R2P) _(CS2R) _(S2R) _(LEPC) \
  /* Integer arithmetic */ \
  _(IADD3) _(IMAD) _(IABS) _(IMNMX) _(ISETP) _(LEA) _(LOP3) _(PLOP3) _(SHF) _(SGXT) _(BMSK) _(BREV) _(FLO) _(POPC) \
  _(IDP) _(VABSDIFF) _(VABSDIFF4) _(VIADD) _(VIMNMX) _(VIADDMNMX) _(VIMNMX3) \
  /* Floating point */ \
  _(FADD) _(FMUL) _(FFMA) _(FMNMX) _(FSEL) _(FSET) _(FSETP) _(FCHK)  _(MUFU) _(DADD) _(DMUL) _(DFMA) \
  _(DSETP) _(HADD2) _(HMUL2) _(HFMA2) _(HMNMX2) _(HSET2) _(HSETP2) _(VHMNMX) \
  /* Conversions */ \
  _(F2F) _(F2I) _(I2F) _(I2I) _(FRND) _(F2FP) _(I2FP) _(F2IP) _(I2IP) \
  /* Tensor cores */ \
  _(HMMA) _(IMMA) _(DMMA) _(BMMA) _(QMMA) _(LDSM) _(STSM) _(MOVM) \
  _(OMMA) _(HGMMA) _(IGMMA) _(QGMMA) _(BGMMA) _(WARPGROUP) \
  /* Memory */ \
  _(LD) _(LDG) _(LDL) _(LDS) _(LDC) _(ST) _(STG) _(STL) _(STS) _(LDGSTS) _(LDGDEPBAR) _(ATOM) _(ATOMG) _(ATOMS) \
  _(RED) _(REDG) _(QSPC) _(CCTL) _(CCTLL) _(MEMBAR) _(FENCE) _(ERRBAR) _(CGAERRBAR) _(ARRIVES) _(SYNCS) \
  /* Across a warp or block */ \
  _(SHFL) _(VOTE) _(MATCH) _(REDUX) _(BAR) _(B2R) _(WARPSYNC) _(ENDCOLLECTIVE) _(ELECT) _(UCGABAR_ARV) _(UCGABAR_WAIT) \
  /* Asynchronous copies, and a block's registers */ \
  _(UBLKCP) _(UBLKRED) _(UBLKPF) _(UTMALDG) _(UTMASTG) _(UTMAREDG) _(UTMAPF) _(UTMACCTL) _(UTMACMDFLUSH) _(STAS) \
  _(REDAS) _(UMEMSETS) _(UGETNEXTWORKID) _(USETMAXREG) _(RPCMOV) _(USTGR) _(UREDGR) \
  /* Textures and surfaces */ \
  _(TEX) _(TLD) _(TLD4) _(TXD) _(TXQ) _(SULD) _(SUST) _(SURED) \
  /* Control */ \
  _(BRA) _(BRX) _(BRXU) _(CALL) _(RET) _(EXIT) _(BSSY) _(BSYNC) _(BREAK) _(BMOV) _(BPT) _(YIELD) _(NANOSLEEP) \
  _(DEPBAR) _(NOP) _(PMTRIG) _(PREEXIT) _(ACQBULK) \
  /* Blackwell's arithmetic, on both datapaths */ \
  _(IADD) _(FADD2) _(FMUL2) _(FFMA2) _(FHADD) _(FHFMA) _(FMNMX3) _(CREDUX) _(CS2UR) _(UIABS) _(UIMNMX) _(UVIADD) \
  _(UVIMNMX) _(UFADD) _(UFMUL) _(UFFMA) _(UFMNMX) _(UFSEL) _(UFSET) _(UFSETP) _(UFHADD) _(UFHFMA) _(UF2F) _(UF2I) \
  _(UI2F) _(UFRND) _(UI2FP) _(UI2I) _(UI2IP) _(UF2IP) _(UF2FP) \
  /* Tensor memory, and the products that use it */ \
  _(LDTM) _(STTM) _(UTCHMMA) _(UTCIMMA) _(UTCQMMA) _(UTCOMMA) _(UTCCP) _(UTCSHIFT) _(UTCBAR) _(UTCATOMSWS) \
  _(UVIRTCOUNT) _(ACQSHMINIT) \
  /* The uniform datapath */ \
  _(UMOV) _(ULDC) _(LDCU) _(USEL) _(UPRMT) _(UIADD3) _(UIMAD) _(UISETP) _(ULEA) _(ULOP3) _(UPLOP3) _(USHF) _(USGXT) _(UBMSK) \
  _(UBREV) _(UFLO) _(UPOPC) _(UP2UR) _(UR2UP) _(R2UR) _(S2UR) _(VOTEU)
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
