// Plants hazards in ptxas's code, one at a time, and expects each to be found.
//
// Which waits and stalls are needed is decided here without the checker, the footprints or the timing model: from the
// register names in the text, within straight runs of code, and by latencies written out below.
#include <algorithm>
#include <cstdio>

#include "core/format.h"
#include "sass/check/check.h"
#include "sass/isa/corpus_kernels.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"

namespace warpsmith::sass {
namespace {

struct TextLine {
  std::string guard;  // With its "!".
  std::string mnemonic;
  bool wide = false;
  bool needs_no_wait = false;
  int result_width = 1;  // The text names only the first register of a wide load or a double.
  std::vector<std::string> results;
  std::vector<std::string> sources;
  Control control;

  bool is_one_of(std::string_view mnemonics) const {
    return strf(" {} ", mnemonics).find(strf(" {} ", mnemonic)) != std::string::npos;
  }
  bool ends_run() const { return is_one_of("CALL DEPBAR") || (guard.empty() && is_one_of("BRA BRX EXIT RET BPT")); }
  bool guarded_by(const std::string& name) const { return guard == name || guard == "!" + name; }
  bool excludes(const TextLine& other) const {
    return !guard.empty() && (guard == "!" + other.guard || other.guard == "!" + guard);
  }
  unsigned barriers() const { return (1U << control.write_barrier | 1U << control.read_barrier) & 0x3f; }
};

bool share_a_name(const std::vector<std::string>& some, const std::vector<std::string>& others) {
  return std::find_first_of(some.begin(), some.end(), others.begin(), others.end()) != some.end();
}

// The words of the text that are R or P and then digits. The first is the result, unless nothing is written.
TextLine line_of(const Target& target, Word word) {
  std::string text = print(target, decode(target, word).value()) + " ";
  TextLine line{.wide = text.find(".WIDE") != std::string::npos || text.find("IMAD.HI") != std::string::npos,
                .control = control_of(word)};
  if (text[0] == '@') {
    line.guard = text.substr(1, text.find(' ') - 1);
    text.erase(0, text.find(' ') + 1);
  }
  line.mnemonic = text.substr(0, text.find_first_of(". "));
  const std::string suffixes = text.substr(0, text.find(' '));
  // ptxas 13.4 gives sm_100's doubles scoreboards as well as their full stalls, so that the code also suits sm_103.
  line.needs_no_wait = target.family == Family::kGb100 && line.is_one_of("DADD DMUL DFMA DSETP");
  if (line.is_one_of("DADD DMUL DFMA")) line.result_width = 2;
  if (line.is_one_of("LDG LDS LDL LDC")) {
    line.result_width = suffixes.find(".128") != std::string::npos  ? 4
                        : suffixes.find(".64") != std::string::npos ? 2
                                                                    : 1;
  }
  const bool writes =
      !line.is_one_of("ST STG STS STL RED REDG LDGSTS BAR BRA BRX RET WARPSYNC NANOSLEEP CCTL BMOV R2P");
  const bool writes_second =
      line.is_one_of("SHFL ATOM ATOMG") || (line.mnemonic == "LOP3" && text[text.find(' ') + 1] == 'P');
  for (std::size_t at = text.find(' '); at + 2 < text.size(); ++at) {
    const char letter = text[at + 1];
    if (std::isalnum(text[at]) != 0 || (letter != 'R' && letter != 'P') || std::isdigit(text[at + 2]) == 0) continue;
    const std::string name = text.substr(at + 1, text.find_first_not_of("0123456789", at + 2) - at - 1);
    const auto operand = std::count(text.begin(), text.begin() + at, ',');
    const bool is_result = writes && (operand == 0 || (operand == 1 && (writes_second || letter == 'P')));
    (is_result ? line.results : line.sources).push_back(name);
  }
  return line;
}

bool overwrites_unnamed(const TextLine& later, const TextLine& earlier) {
  if (later.results.empty() || earlier.results.empty() || earlier.results[0][0] != 'R') return false;
  const int gap = std::stoi(earlier.results[0].substr(1)) - std::stoi(later.results[0].substr(1));
  return gap > 0 && gap < later.result_width;
}

// A wait is needed if it is the first to cover a clash, and no other wait could stand in for it.
bool is_needed_wait(const std::vector<TextLine>& lines, int at, int scoreboard) {
  const TextLine& waiter = lines[at];
  unsigned other_waits = waiter.control.wait & ~(1U << scoreboard);
  for (int i = at - 1; i >= 0 && !lines[i].ends_run(); --i) {
    const TextLine& earlier = lines[i];
    if ((earlier.barriers() & other_waits) != 0) return false;
    const bool result_used =
        share_a_name(earlier.results, waiter.sources) && earlier.control.write_barrier == scoreboard;
    const bool overwritten =
        waiter.barriers() == 0 && (earlier.barriers() >> scoreboard & 1) != 0 && !waiter.results.empty() &&
        waiter.results[0][0] == 'R' &&
        !waiter.is_one_of("LDS LDSM SHFL ATOMS MOVM LDC MUFU F2I I2F F2F FRND POPC FLO BREV DADD DMUL DFMA") &&
        share_a_name(earlier.sources, {waiter.results[0]});
    if ((result_used || overwritten) && !earlier.excludes(waiter) && !earlier.needs_no_wait) return true;
    other_waits |= earlier.control.wait;
    if ((other_waits >> scoreboard & 1) != 0) return false;
  }
  return false;
}

// Huerta et al. confirm 4 within a pipe and 5 into memory on hardware; the rest is what Mesa's NAK allows. 0 if unsure.
int published_latency(const TextLine& producer, const TextLine& consumer) {
  constexpr std::string_view kAlu = "IADD3 LOP3 SHF LEA MOV SEL FSEL ISETP FSETP IMNMX FMNMX PRMT IABS";
  constexpr std::string_view kFma = "FADD FMUL FFMA IMAD";
  const bool from_alu = producer.is_one_of(kAlu);
  if (producer.wide || producer.results.empty() || (!from_alu && !producer.is_one_of(kFma)) ||
      producer.excludes(consumer))
    return 0;
  const std::string& name = producer.results[0];
  if (consumer.guarded_by(name)) return 13;
  if (consumer.wide || !share_a_name({name}, consumer.sources)) return 0;
  if (consumer.is_one_of(kAlu) || consumer.is_one_of(kFma)) return from_alu == consumer.is_one_of(kAlu) ? 4 : 5;
  return consumer.is_one_of("LDG STG LDS STS SHFL") ? 5 : consumer.is_one_of("MUFU I2F F2I POPC") ? 4 : 0;
}

class Planter {
 public:
  explicit Planter(Kernel kernel) : kernel_(std::move(kernel)) {
    for (const Word word : without_padding(*kernel_.target, kernel_.code))
      lines_.push_back(line_of(*kernel_.target, word));
  }

  int clear_needed_waits() {
    int planted = 0;
    for (int at = 0; at < size(); ++at) {
      for (int scoreboard = 0; scoreboard < kScoreboards; ++scoreboard) {
        Control control = lines_[at].control;
        if ((control.wait >> scoreboard & 1) == 0 || !is_needed_wait(lines_, at, scoreboard)) continue;
        control.wait ^= 1U << scoreboard;
        Kernel broken = kernel_;
        set_control(broken.code[at], control);
        expect_finding(broken, at);
        ++planted;
      }
    }
    return planted;
  }

  // Brings the first reader of each result to one cycle short of its latency, where stalls of 1 allow that.
  int cut_needed_stalls() {
    int planted = 0;
    for (int from = 0; from < size(); ++from) {
      for (int to = from + 1; to < size() && to < from + 13 && !lines_[to - 1].ends_run(); ++to) {
        const int latency = published_latency(lines_[from], lines_[to]);
        if (latency > to - from) expect_finding(with_distance(from, to, latency - 1), to), ++planted;
        if (latency > 0 || share_a_name(lines_[from].results, lines_[to].results) || lines_[to].wide ||
            overwrites_unnamed(lines_[to], lines_[from]))
          break;
      }
    }
    return planted;
  }

 private:
  int size() const { return static_cast<int>(lines_.size()); }

  Kernel with_distance(int from, int to, int distance) const {
    Kernel broken = kernel_;
    for (int at = from; at < to; ++at) {
      Control control = lines_[at].control;
      control.stall = std::clamp<int>(control.stall, 1, distance - (to - at - 1));
      distance -= control.stall;
      set_control(broken.code[at], control);
    }
    return broken;
  }

  static void expect_finding(const Kernel& broken, int at) {
    const std::vector<Finding> findings = check(broken);
    const auto names_it = [at](const Finding& finding) { return finding.offset == at * kWordBytes && finding.cause; };
    EXPECT_TRUE(std::any_of(findings.begin(), findings.end(), names_it))
        << broken.name << " at " << std::hex << at * kWordBytes;
  }

  Kernel kernel_;
  std::vector<TextLine> lines_;
};

void expect_no_finding(const std::vector<Kernel>& kernels) {
  for (const Kernel& kernel : kernels) {
    for (const Finding& finding : check(kernel)) ADD_FAILURE() << kernel.name << ": " << describe(finding);
  }
}

void expect_planted_hazards_found(const std::vector<Kernel>& kernels) {
  int waits = 0;
  int stalls = 0;
  for (const Kernel& kernel : kernels) {
    Planter planter{kernel};
    waits += planter.clear_needed_waits();
    stalls += planter.cut_needed_stalls();
  }
  EXPECT_GT(waits, 500);
  EXPECT_GT(stalls, 1000);
  std::printf("%s: cleared %d needed waits and cut %d needed stalls\n", std::string{kernels.at(0).target->name}.c_str(),
              waits, stalls);
}

using CheckedCorpus = test::CorpusOfTarget;

TEST_P(CheckedCorpus, DrawsNoFinding) { expect_no_finding(corpus_kernels()); }
TEST_P(CheckedCorpus, HasEveryPlantedHazardFound) { expect_planted_hazards_found(corpus_kernels({corpus::Abi::k8})); }

INSTANTIATE_FOR_EVERY_TARGET(CheckedCorpus);

using CheckedTiles = test::CorpusOfTarget;

TEST_P(CheckedTiles, DrawNoFinding) { expect_no_finding(tile_kernels()); }
TEST_P(CheckedTiles, HaveEveryPlantedHazardFound) { expect_planted_hazards_found(tile_kernels()); }

INSTANTIATE_FOR_TILED_TARGETS(CheckedTiles);

}  // namespace
}  // namespace warpsmith::sass
