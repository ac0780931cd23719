// The GPU architectures, as data. Only target.cpp names an SM number; everything else asks for a capability.
//
// No member has a default, and target.cpp does not build if a target leaves one out. A family's latencies are in
// family_timing.h, and its instructions are the rows of the table that name it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpsmith::sass {

// The chips that differ in their instructions or timing, oldest first. Blackwell has three: GB100 (sm_100), GB110
// (sm_103), which has little double-precision hardware, and GB20x (sm_120), which has instructions of its own.
enum class Family : std::uint8_t { kGa100, kGa10x, kAda, kHopper, kGb100, kGb110, kGb20x };
inline constexpr int kFamilies = static_cast<int>(Family::kGb20x) + 1;

// The letter after a target's number, which a cubin states. It changes which GPUs take the code, and no word of it.
enum class Variant : std::uint8_t {
  kPlain,
  kArchitecture,  // sm_90a: that chip alone.
  kFamily,        // sm_100f: that chip and the later ones of its family.
};

// No target has more.
inline constexpr int kMaxUniformRegisters = 80;

// Each offset below is in bytes, and is where ptxas reads the PTX special register that is named beside it.
struct ClusterWords {
  std::uint32_t is_explicit;  // %is_explicit_cluster
  std::uint32_t size;         // %cluster_nctaid
  std::uint32_t reciprocals;  // Floats, by which %clusterid multiplies %ctaid
  std::uint32_t count;        // %nclusterid
  std::uint32_t blocks;       // %cluster_nctarank
  std::uint32_t shared;       // The most that %aggr_smem_size can be.
  std::uint32_t alias_scope;  // Which of two fences fence.proxy.alias is.
};

// What a driver puts in constant bank 0, before the parameters.
struct DriverWords {
  std::uint32_t block_size;                    // %ntid
  std::uint32_t grid_size;                     // %nctaid
  std::uint32_t stack_pointer;                 // A thread's first.
  std::uint32_t local_window;                  // cvta.local
  std::optional<std::uint32_t> shared_window;  // cvta.shared, where no special register has it.
  std::uint32_t dynamic_shared;                // %dynamic_smem_size
  std::uint32_t multiprocessors;               // %nsmid
  std::uint32_t reserved_shared;               // What %total_smem_size leaves out.
  std::uint32_t library_shared;                // %reserved_smem_offset_1, where cooperative groups keep their scratch.
  std::uint32_t parameter_address;             // cvta.param
  bool addresses_whole_bank;                   // That address is of the start of bank 0, not of the parameters.
  std::uint32_t parameter_end;                 // isspacep.param. It is an offset in the bank if that is true.
  std::uint32_t constant_address;              // cvta.const
  std::uint32_t grid_workspace;                // %envreg1 and %envreg2: an address, upper half first.
  std::optional<ClusterWords> cluster;
};

// The most that can be resident on one multiprocessor.
struct Residency {
  int warps;
  int blocks;
  std::optional<int> barriers;  // Nothing if they never limit it.
  int multiprocessors;          // Of the largest GPU, such as an A100, an RTX 3090 Ti, an L40 or an H100 SXM.
};

// What a cubin of ELF ABI 8 states besides its target.
struct Abi8Container {
  std::uint32_t fast_path_chips;  // CAN_FASTPATH_FINALIZE: the bits that ptxas sets whatever the code is.
};

// How the tensor cores add floats. Each step adds the products of a run of the depth to the sum so far. It truncates
// every term some bits below the largest exponent among them, adds exactly, and rounds. docs/reference/tensor-cores.md
// has the evidence.
struct TensorCores {
  int step_bytes;  // Of a row of A.
  int kept_bits;
  int fp8_kept_bits;
  int least_exponent;       // What stands for a largest exponent below it, with sums of f32,
  int least_half_exponent;  // and of f16.
};

struct Target {
  std::string_view name;  // "sm_86"
  int sm;                 // 86: the compute capability, as the cubin and the driver state it.
  Family family;
  Variant last_variant;  // It has this one and those before it.

  // Byte offsets in constant bank 0.
  std::uint32_t parameter_base;
  std::uint32_t descriptor_offset;  // The 64 bits that a global load or store names in a uniform register.
  DriverWords driver_words;

  std::uint32_t shared_base;  // The first shared address that belongs to the kernel.
  std::uint32_t max_shared_bytes;
  Residency residency;
  TensorCores tensor_cores;

  std::uint8_t uniform_registers;  // Without URZ.
  std::uint8_t uniform_bits;       // Of a uniform register's number in a word. URZ is all ones.

  bool constant_modes;        // A word of arithmetic can name c[bank][offset], whether or not ptxas makes such words.
  bool constant_operands;     // Arithmetic reads c[bank][offset] directly, without LDC or ULDC.
  bool scaled_shared;         // A shared address may be [R2.X4].
  bool shows_descriptors;     // nvdisasm prints desc[UR4] before every global address that has one.
  bool shows_unused_results;  // nvdisasm prints PT for each carry that IADD3 discards.
  bool has_i2fp;              // I2FP converts 32-bit integers at a fixed latency.
  bool has_vimnmx;            // VIMNMX stands where IMNMX did.
  bool has_redg;              // REDG stands where RED did.
  bool has_warpsync_all;      // WARPSYNC.ALL stands where WARPSYNC 0xffffffff did.
  bool has_ldcu;              // LDCU, which needs a scoreboard, stands where ULDC did.
  bool has_reconvergent;      // BSSY and BSYNC say RECONVERGENT round code in which no thread yields to another.
  bool has_wide_integers;     // IADD.64 and ISETP of 64 bits, which stands where ISETP.EX did.

  // The cubin has the register count in the code's section header, bank 0 before the code, and REL relocations.
  bool ampere_container;
  bool sw2861232_workaround;                    // The cubin has this .nv.info record.
  std::uint32_t workarounds;                    // Its SW_WAR record, which Ampere's container lacks.
  std::optional<Abi8Container> abi8_container;  // Nothing if we write ELF ABI 7, which older drivers take too.
};

std::span<const Target> all_targets();
std::string target_names();  // "sm_80, sm_86, ..."

// Null if `sm` is not exactly one of them.
const Target* find_target(int sm);

// Takes a variant's name too: "sm_90a" gives sm_90. Throws, naming the targets there are.
const Target& target_named(std::string_view name);

// Of a name that `target_named` takes.
Variant variant_named(std::string_view name);
std::string name_of(const Target& target, Variant variant);

// For the code generator, which takes no variant. Throws, naming the targets there are.
const Target& generated_target_named(std::string_view name);

// The newest target whose code runs on a GPU of this compute capability, or null.
const Target* target_for_gpu(int major, int minor);

const Target& default_target();

}  // namespace warpsmith::sass
