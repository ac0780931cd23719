#include "sass/cubin/info_reader.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "sass/cubin/code_scan.h"
#include "sass/cubin/container.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/records.h"

namespace warpsmith::sass::container {
namespace {

std::uint32_t value_at(const Record& record, std::size_t index, const Kernel& kernel) {
  if (index >= record.values.size()) {
    fail(errors::kDamagedCubin, "record {:#x} of '{}' ends after {} values, but needs {}", record.attribute,
         kernel.name, record.values.size(), index + 1);
  }
  return record.values[index];
}

Dim3 block_shape(const Record& record, const Kernel& kernel) {
  return {value_at(record, 0, kernel), value_at(record, 1, kernel), value_at(record, 2, kernel)};
}

bool is_parameter(const Record& record) {
  return record.attribute == attribute::kParameter || record.attribute == attribute::kLargeParameter;
}

void read_parameters(std::span<const Record> records, Kernel& kernel) {
  kernel.parameters.resize(std::count_if(records.begin(), records.end(), is_parameter));
  for (const Record& record : records) {
    if (!is_parameter(record)) continue;
    const std::uint32_t place = value_at(record, 1, kernel);
    const std::uint32_t ordinal = place & 0xffff;
    const std::uint32_t packed_size = value_at(record, 2, kernel);
    const std::uint32_t size =
        record.attribute == attribute::kParameter ? packed_size >> kParameterSizeShift : packed_size & 0xffff;
    if (ordinal >= kernel.parameters.size() || kernel.parameters[ordinal].size != 0 || size == 0) {
      fail(errors::kDamagedCubin, "parameter {} of '{}' is empty, repeated, or not among its {}", ordinal, kernel.name,
           kernel.parameters.size());
    }
    kernel.parameters[ordinal] = {.offset = place >> 16, .size = size};
  }
}

std::uint32_t code_offset_at(const Record& record, std::size_t index, const Kernel& kernel) {
  const std::uint32_t offset = value_at(record, index, kernel);
  require_instruction_at(offset, kernel, "an indirect branch");
  return offset;
}

// For each branch: its offset, a zero, a count, and that many targets.
void read_indirect_branches(const Record& record, Kernel& kernel) {
  for (std::size_t at = 0; at < record.values.size();) {
    IndirectBranch branch{.offset = code_offset_at(record, at, kernel)};
    const std::uint32_t count = value_at(record, at + 2, kernel);
    at += 3;
    for (std::uint32_t i = 0; i < count; ++i) branch.targets.push_back(code_offset_at(record, at++, kernel));
    kernel.indirect_branches.push_back(std::move(branch));
  }
}

void apply_record(const Record& record, Kernel& kernel) {
  switch (record.attribute) {
    case attribute::kParameterBank:
      kernel.parameter_base = value_at(record, 1, kernel) & 0xffff;
      break;
    case attribute::kMaxThreads:
      kernel.max_block = block_shape(record, kernel);
      break;
    case attribute::kRequiredThreads:
      kernel.required_block = block_shape(record, kernel);
      break;
    case attribute::kBarriers:
      kernel.barriers = static_cast<int>(value_at(record, 0, kernel) & 0xff);
      break;
    case attribute::kIndirectBranches:
      read_indirect_branches(record, kernel);
      break;
    default:
      break;
  }
}

// Records are kept in the order in which the writer puts them, so that a listing survives a round trip unchanged.
int written_place(const Record& record) {
  using namespace attribute;
  constexpr std::uint8_t kWithOffsets = 0;  // These two stand for all the others.
  constexpr std::uint8_t kWithoutOffsets = 0xff;
  constexpr std::array kOrder{
      kWorkaround2861232, kSparseMmaMask,           kMaxRegisters,   kWithOffsets,      kGroupMasks,
      kGroupOffsets,      kInitialVirtualResources, kWithoutOffsets, kConvergenceStack, kWorkarounds};
  const auto* place = std::ranges::find(kOrder, record.attribute);
  if (place == kOrder.end()) {
    place = std::ranges::find(kOrder, holds_code_offset(record.attribute, 0) ? kWithOffsets : kWithoutOffsets);
  }
  return static_cast<int>(place - kOrder.begin());
}

}  // namespace

void require_instruction_at(std::uint64_t offset, const Kernel& kernel, std::string_view what) {
  if (offset % kWordBytes == 0 && offset / kWordBytes < kernel.code.size()) return;
  fail(errors::kDamagedCubin, "{} of '{}' names offset {:#x}, where there is no instruction", what, kernel.name,
       offset);
}

// A record is a format byte, an attribute byte and 16 bits: the value, or the length of a payload that follows.
std::vector<Record> read_records(ByteSpan section, std::string_view section_name) {
  using enum Record::Format;
  std::vector<Record> records;
  for (std::uint64_t at = 0; at < section.size();) {
    const auto head = load<std::uint32_t>(section, at, section_name);
    at += sizeof head;
    Record record{.attribute = static_cast<std::uint8_t>(head >> 8),
                  .format = static_cast<Record::Format>(head & 0xff)};
    const std::uint32_t field = head >> 16;
    if (record.format == kWords) {
      const ByteSpan payload = slice(section, at, field, section_name);
      record.values.resize(round_up(field, 4) / 4);
      if (field != 0) std::memcpy(record.values.data(), payload.data(), field);
      at += round_up(field, 4);
    } else if (record.format == kByte || record.format == kHalf) {
      record.values = {record.format == kByte ? field & 0xff : field};
    } else if (record.format != kFlag) {
      fail(errors::kDamagedCubin, "{} has a record of format {}, but the formats are 1 to 4", section_name,
           head & 0xff);
    }
    records.push_back(std::move(record));
  }
  return records;
}

void apply_records(std::vector<Record> all, Function& function) {
  std::vector<Record>& records = function.records = std::move(all);
  read_parameters(records, function.body);
  for (const Record& record : records) apply_record(record, function.body);

  std::vector<Record> defaults = default_records(function, scan_code(function.body.code));
  const auto has_default = [&](const Record& record) {
    return std::find(records.begin(), records.end(), record) != records.end();
  };
  const auto is_group = [](const Record& record) {
    return record.attribute == attribute::kGroupMasks || record.attribute == attribute::kGroupOffsets;
  };
  // The masks and the offsets are parallel lists, so either both are derived or neither is.
  if (std::any_of(defaults.begin(), defaults.end(), [&](const Record& r) { return is_group(r) && !has_default(r); })) {
    std::erase_if(defaults, is_group);
  }
  std::erase_if(records, [&](const Record& record) {
    return is_derived_attribute(record.attribute) ||
           std::find(defaults.begin(), defaults.end(), record) != defaults.end();
  });
  std::ranges::stable_sort(records, {}, written_place);
}

}  // namespace warpsmith::sass::container
