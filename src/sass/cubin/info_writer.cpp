#include "sass/cubin/info_writer.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "sass/cubin/abi8.h"
#include "sass/cubin/code_scan.h"
#include "sass/cubin/container.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/records.h"

namespace warpsmith::sass::container {
namespace {

constexpr std::uint32_t kMostRecordBytes = 0xffff;
constexpr std::uint32_t kMostParameterBytes = 32764;
constexpr std::uint32_t kMostSmallParameterBytes = 4352;  // Past this, ptxas uses the other parameter record.
constexpr std::uint32_t kParameterInBank0 = 0x1f000;

constexpr std::uint32_t record_head(Record::Format format, std::uint8_t attribute, std::uint32_t field) {
  return static_cast<std::uint32_t>(format) | std::uint32_t{attribute} << 8 | field << 16;
}

class RecordWriter {
 public:
  RecordWriter(ElfWriter& elf, std::uint32_t section, const Function& function, const CodeFacts& code)
      : elf_(elf),
        section_(section),
        function_(function),
        kernel_(function.body),
        code_(code),
        abi8_(kernel_.target->abi8_container.has_value()),
        defaults_(default_records(function, code)) {}

  void write(std::uint32_t bank0_symbol, std::span<const std::uint32_t> externs) {
    const bool ampere = kernel_.target->ampere_container;
    const std::uint32_t bytes = parameter_bytes(kernel_);
    const std::array bank{bank0_symbol, bytes << 16 | kernel_.parameter_base};
    words(attribute::kApiVersion, std::array{abi8_ ? kAbi8Toolkit : kToolkit});
    stated_or_default(attribute::kWorkaround2861232);
    if (ampere && bytes != 0) {
      words(attribute::kParameterBank, bank);
      half(attribute::kParameterBytes, bytes);
    }
    parameters(bytes);
    stated_or_default(attribute::kSparseMmaMask);
    stated_or_default(attribute::kMaxRegisters);
    words(attribute::kExterns, externs);
    if (abi8_) barriers_and_version();
    others(/*with_offsets=*/true);
    stated_or_default(attribute::kGroupMasks);
    stated_or_default(attribute::kGroupOffsets);
    if (abi8_) stated_or_default(attribute::kInitialVirtualResources);
    words(attribute::kExitOffsets, code_.exit_offsets);
    indirect_branches();
    if (ampere && code_.reads_block_index_z) record({attribute::kCtaidZUsed, Record::Format::kFlag});
    block_shape(attribute::kMaxThreads, kernel_.max_block);
    block_shape(attribute::kRequiredThreads, kernel_.required_block);
    others(/*with_offsets=*/false);
    stated_or_default(attribute::kConvergenceStack);
    if (!ampere && bytes != 0) {
      half(attribute::kParameterBytes, bytes);
      words(attribute::kParameterBank, bank);
    }
    stated_or_default(attribute::kWorkarounds);
  }

 private:
  bool has_own_place(std::uint8_t code) const {
    using namespace attribute;
    return code == kWorkaround2861232 || code == kSparseMmaMask || code == kMaxRegisters || code == kGroupMasks ||
           code == kGroupOffsets || code == kConvergenceStack || code == kWorkarounds ||
           (abi8_ && code == kInitialVirtualResources);
  }

  void words(std::uint8_t code, std::span<const std::uint32_t> values) {
    if (!values.empty()) append_record(elf_, section_, code, values);
  }

  void half(std::uint8_t code, std::uint32_t value) {
    elf_.append(section_, {record_head(Record::Format::kHalf, code, value)});
  }

  void record(const Record& record) { append_record(elf_, section_, record); }

  void barriers_and_version() {
    constexpr std::uint32_t kMercuryVersion = 0x101;
    if (kernel_.barriers != 0)
      elf_.append(section_, {record_head(Record::Format::kByte, attribute::kBarriers, kernel_.barriers)});
    half(attribute::kMercuryVersion, kMercuryVersion);
  }

  void stated_or_default(std::uint8_t code) {
    for (const std::vector<Record>* source : {&function_.records, &defaults_}) {
      bool found = false;
      for (const Record& candidate : *source) {
        if (candidate.attribute != code) continue;
        record(candidate);
        found = true;
      }
      if (found) return;
    }
  }

  void others(bool with_offsets) {
    for (const Record& other : function_.records) {
      if (!has_own_place(other.attribute) && holds_code_offset(other.attribute, 0) == with_offsets) record(other);
    }
  }

  void parameters(std::uint32_t total_bytes) {
    for (std::uint32_t ordinal = kernel_.parameters.size(); ordinal-- > 0;) {
      const Parameter& parameter = kernel_.parameters[ordinal];
      const std::uint32_t place = parameter.offset << 16 | ordinal;
      if (total_bytes > kMostSmallParameterBytes) {
        words(attribute::kLargeParameter, std::array{0U, place, parameter.size});
      } else {
        words(attribute::kParameter, std::array{0U, place, parameter.size << kParameterSizeShift | kParameterInBank0});
      }
    }
  }

  void indirect_branches() {
    std::vector<std::uint32_t> values;
    for (const IndirectBranch& branch : kernel_.indirect_branches) {
      values.insert(values.end(), {branch.offset, 0, static_cast<std::uint32_t>(branch.targets.size())});
      values.insert(values.end(), branch.targets.begin(), branch.targets.end());
    }
    words(attribute::kIndirectBranches, values);
  }

  void block_shape(std::uint8_t code, const std::optional<Dim3>& shape) {
    if (shape) words(code, std::array{shape->x, shape->y, shape->z});
  }

  ElfWriter& elf_;
  std::uint32_t section_;
  const Function& function_;
  const Kernel& kernel_;
  const CodeFacts& code_;
  bool abi8_;
  const std::vector<Record> defaults_;
};

}  // namespace

std::uint32_t parameter_bytes(const Kernel& kernel) {
  std::uint64_t end = 0;
  for (const Parameter& parameter : kernel.parameters) {
    end = std::max(end, std::uint64_t{parameter.offset} + parameter.size);
  }
  if (std::max<std::uint64_t>(end, kernel.parameters.size()) > kMostParameterBytes ||
      kernel.parameter_base + end > 0x1'0000) {
    fail(errors::kUnwritableCubin, "'{}' has {} bytes of parameters at {:#x}, but at most {} fit in bank 0",
         kernel.name, end, kernel.parameter_base, kMostParameterBytes);
  }
  return end;
}

void append_record(ElfWriter& elf, std::uint32_t section, std::uint8_t attribute,
                   std::span<const std::uint32_t> values) {
  if (values.size_bytes() > kMostRecordBytes) {
    fail(errors::kUnwritableCubin, "record {:#x} has {} values, but a record holds {}", attribute, values.size(),
         kMostRecordBytes / 4);
  }
  elf.append(section, {record_head(Record::Format::kWords, attribute, values.size_bytes())});
  elf.append(section, std::as_bytes(values));
}

void append_record(ElfWriter& elf, std::uint32_t section, const Record& record) {
  if (record.format == Record::Format::kWords) return append_record(elf, section, record.attribute, record.values);
  elf.append(section, {record_head(record.format, record.attribute, record.values.empty() ? 0 : record.values[0])});
}

void write_function_records(ElfWriter& elf, std::uint32_t section, const Function& function, const CodeFacts& code,
                            std::uint32_t bank0_symbol, std::span<const std::uint32_t> externs) {
  RecordWriter{elf, section, function, code}.write(bank0_symbol, externs);
}

}  // namespace warpsmith::sass::container
