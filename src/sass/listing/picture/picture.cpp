// Blocks stand in one column, in the order of the code, so that the picture reads like the listing and a large kernel
// only grows longer. A jump forwards runs down a lane on the left, and a jump backwards up a lane on the right.
#include "sass/listing/picture/picture.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "core/format.h"
#include "core/unicode.h"
#include "sass/isa/demangle.h"
#include "sass/isa/syntax.h"
#include "sass/listing/picture/blocks.h"

namespace warpsmith::sass {
namespace picture {
namespace {

// In pixels. The usual monospaced fonts advance by 0.6 of their size, which is 12.
constexpr double kCharacterWidth = 7.25;
constexpr int kRowHeight = 16;
constexpr int kPadding = 8;
constexpr int kBlockGap = 24;
constexpr int kLaneWidth = 10;
constexpr int kMargin = 16;
constexpr int kTitleHeight = 64;
constexpr int kGaugeWidth = 96;  // The count of live registers, and its bar.
constexpr int kBarWidth = 60;
constexpr std::size_t kLongestRow = 110;

constexpr std::string_view kStyle = R"(<style>
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1f2328; white-space: pre }
.title, .heading { font-weight: bold }
.source { fill: #116329 }
.note, .live { fill: #59636e }
.live { text-anchor: end }
.bar { fill: #8c9bd6 }
.box { stroke: #59636e }
.idle { opacity: 0.5 }
.edge { fill: none; stroke: #59636e; stroke-width: 1.3; marker-end: url(#arrow) }
.loop { stroke: #0550ae }
.call { stroke: #8250df; stroke-dasharray: 5 3 }
</style>
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
<path d="M0 0L8 4L0 8z" fill="#59636e"/></marker>
<rect width="100%" height="100%" fill="white"/>
)";

// `printable` leaves two characters that XML forbids, and they are the last two of their plane.
std::string escaped(std::string_view text) {
  const std::string safe = printable(text);
  std::string xml;
  for (std::string_view rest = safe; !rest.empty();) {
    const Character next = first_character(rest).value_or(Character{0xffff, 1});
    if (next.code == '<' || next.code == '>' || next.code == '&' || next.code == '"') {
      xml += strf("&#{};", static_cast<int>(next.code));
    } else {
      xml += next.code == 0xfffe || next.code == 0xffff ? "?" : rest.substr(0, next.bytes);
    }
    rest.remove_prefix(next.bytes);
  }
  return xml;
}

// Cuts between characters.
std::string shortened(std::string text) {
  if (text.size() <= kLongestRow) return text;
  std::size_t end = kLongestRow - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string text_element(std::string_view kind, int x, int y, std::string_view text) {
  return strf(R"(<text class="{}" x="{}" y="{}">{}</text>)"
              "\n",
              kind, x, y, escaped(text));
}

struct TextRow {
  std::string_view kind;  // Its class in the style sheet.
  std::string text;
  std::optional<int> live;
};

struct Box {
  std::vector<TextRow> rows;  // None for a block that is not drawn.
  std::uint64_t issued = 0;
  int top = 0;

  int bottom() const { return top + static_cast<int>(rows.size()) * kRowHeight + kPadding; }
};

struct Jump {
  int from = 0;  // Blocks.
  int to = 0;
  bool is_return = false;
  int lane = 0;

  bool is_backward() const { return to <= from; }
  bool is_to_next() const { return to == from + 1; }
};

// Short jumps take the inner lanes, so that nested ones do not cross. Gives the number of lanes.
int assign_lanes(std::vector<Jump>& jumps, bool backward) {
  std::vector<std::vector<const Jump*>> lanes;
  for (Jump& jump : jumps) {
    if (jump.is_backward() != backward || jump.is_to_next()) continue;
    // Jumps to one block share a lane, as do the ways back from one return. A jump leaves the foot of a block and
    // enters at the head of another.
    const auto is_in_the_way = [&](const Jump* other) {
      if (other->is_return == jump.is_return && (jump.is_return ? other->from == jump.from : other->to == jump.to))
        return false;
      return backward ? other->to <= jump.from && jump.to <= other->from
                      : other->from < jump.to && jump.from < other->to;
    };
    const auto is_free = [&](const auto& lane) { return std::ranges::none_of(lane, is_in_the_way); };
    jump.lane = static_cast<int>(std::ranges::find_if(lanes, is_free) - lanes.begin());
    lanes.resize(std::max<std::size_t>(lanes.size(), jump.lane + 1));
    lanes[jump.lane].push_back(&jump);
  }
  return static_cast<int>(lanes.size());
}

class Painter {
 public:
  Painter(const Kernel& kernel, const PictureOptions& options)
      : kernel_(kernel),
        options_(options),
        budget_(kernel),
        flow_(kernel, budget_, findings_),
        blocks_(basic_blocks(flow_)),
        live_(live_registers(flow_, blocks_)),
        total_(std::accumulate(options.executed.begin(), options.executed.end(), std::uint64_t{0})) {
    for (const int count : live_) most_live_ = std::max(most_live_, count);
  }

  std::string paint() && {
    lay_out();
    const std::string title = shortened(strf("{} on {}", brief_name(kernel_.name), kernel_.target->name));
    std::string svg = strf(
        R"(<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
        "\n<title>{2}</title>\n{3}",
        width_, height_, escaped(title), kStyle);
    svg += text_element("title", kMargin, kMargin + kPadding, title);
    svg += text_element("note", kMargin, kMargin + kPadding + kRowHeight,
                        strf("{} instructions; {} registers declared, at most {} live (the bars)", flow_.size(),
                             kernel_.registers, most_live_));
    if (total_ != 0) {
      svg += text_element("note", kMargin, kMargin + kPadding + 2 * kRowHeight,
                          strf("{} warp instructions executed; the redder a block, the more of them", total_));
    }
    for (const Box& box : boxes_) svg += paint_box(box);
    for (const Jump& jump : jumps_) svg += paint_jump(jump);
    return svg + "</svg>\n";
  }

 private:
  std::uint64_t executed(int index) const {
    return static_cast<std::size_t>(index) < options_.executed.size() ? options_.executed[index] : 0;
  }

  // Linked code has each function's closing branch and NOPs in its midst.
  bool is_padding(const BasicBlock& block) const {
    const bool is_entered = block.first == 0 || flow_[block.first - 1].falls_through;
    const auto idles = [&](int index) {
      const Node& node = flow_[index];
      return node.instruction.control.stall == 0 &&
             (node.instruction.opcode == Opcode::kNOP || node.targets == std::vector{index});
    };
    return !is_entered && idles(block.first) && idles(block.end - 1);
  }

  Box box_of(const BasicBlock& block) {
    Box box;
    if (is_padding(block)) return box;
    box.rows.push_back({"heading", Flow::offset_text(block.first)});
    const auto function = std::ranges::find(kernel_.functions, block.first * kWordBytes, &Symbol::offset);
    if (function != kernel_.functions.end()) box.rows[0].text += "  " + shortened(brief_name(function->name));
    const bool by_line = options_.by_line && !kernel_.source.empty();
    SourceHeadings headings{kernel_.source, sources_};
    std::size_t row = 0;  // Of the source line that is being shown.
    for (int index = block.first; index < block.end; ++index) {
      box.issued += executed(index);
      if (const std::string line = shortened(headings.at(index * kWordBytes)); !line.empty()) {
        row = by_line ? std::ranges::find(box.rows, line, &TextRow::text) - box.rows.begin() : box.rows.size();
        if (row == box.rows.size()) box.rows.push_back({"source", line});
      }
      if (by_line) {
        box.rows[row].live = std::max(box.rows[row].live.value_or(0), live_[index]);
      } else {
        box.rows.push_back({"code", shortened(strf("  {:04x}  {}", index * kWordBytes, text_of(index))), live_[index]});
      }
    }
    box.rows[0].text += strf("  {} instruction{}", block.end - block.first, block.end - block.first == 1 ? "" : "s");
    if (total_ != 0) {
      const std::uint64_t runs = executed(block.first);
      box.rows[0].text +=
          runs == 0 ? ", never run"
                    : strf(", run {} time{}: {:.1f}%", runs, runs == 1 ? "" : "s", 100.0 * box.issued / total_);
    }
    return box;
  }

  std::string text_of(int index) const {
    if (!flow_[index].decoded) return "(unknown)";
    return print(flow_.target(), flow_[index].instruction, {.address = index * kWordBytes});
  }

  void lay_out() {
    std::size_t columns = 0;
    height_ = kTitleHeight + kPadding;
    for (const BasicBlock& block : blocks_) {
      Box& box = boxes_.emplace_back(box_of(block));
      if (box.rows.empty()) continue;
      box.top = height_;
      height_ = box.bottom() + kBlockGap;
      most_issued_ = std::max(most_issued_, box.issued);
      for (const TextRow& row : box.rows) columns = std::max(columns, row.text.size());
    }
    for (int from = 0; from < std::ssize(blocks_); ++from) {
      const bool returns = flow_[blocks_[from].end - 1].transfer == Node::Transfer::kReturn;
      for (const int to : blocks_[from].successors) {
        if (!boxes_[from].rows.empty() && !boxes_[to].rows.empty()) jumps_.push_back({from, to, returns});
      }
    }
    std::ranges::stable_sort(jumps_, {}, [](const Jump& jump) { return std::abs(jump.to - jump.from); });
    left_ = kMargin + (assign_lanes(jumps_, false) + 1) * kLaneWidth;
    right_ = left_ + static_cast<int>(columns * kCharacterWidth) + 2 * kPadding + kGaugeWidth;
    const std::size_t title_columns = std::clamp<std::size_t>(brief_name(kernel_.name).size() + 12, 80, kLongestRow);
    width_ = std::max(right_ + (assign_lanes(jumps_, true) + 1) * kLaneWidth + kMargin,
                      static_cast<int>(title_columns * kCharacterWidth) + 2 * kMargin);
  }

  // From white, through orange, to a red on which black text can still be read.
  std::string colour_of(const Box& box) const {
    if (box.issued == 0) return "#f6f8fa";
    const double heat = static_cast<double>(box.issued) / most_issued_;
    return strf("#ff{:02x}{:02x}", static_cast<int>(250 - 95 * heat), static_cast<int>(240 - 110 * heat));
  }

  std::string paint_box(const Box& box) const {
    if (box.rows.empty()) return {};
    std::string svg =
        strf(R"(<g class="block{}"><rect class="box" x="{}" y="{}" width="{}" height="{}" rx="4" fill="{}"/>)"
             "\n",
             total_ != 0 && box.issued == 0 ? " idle" : "", left_, box.top, right_ - left_, box.bottom() - box.top,
             colour_of(box));
    const int bars = right_ - kPadding - kBarWidth;
    for (int baseline = box.top; const TextRow& row : box.rows) {
      baseline += kRowHeight;
      svg += text_element(row.kind, left_ + kPadding, baseline, row.text);
      if (!row.live) continue;
      svg += text_element("live", bars - kPadding / 2, baseline, std::to_string(*row.live));
      svg += strf(R"(<rect class="bar" x="{}" y="{}" width="{}" height="10"/>)"
                  "\n",
                  bars, baseline - 9, kBarWidth * *row.live / std::max(most_live_, 1));
    }
    return svg + "</g>\n";
  }

  std::string paint_jump(const Jump& jump) const {
    const Box& from = boxes_[jump.from];
    const Box& to = boxes_[jump.to];
    const Node& last = flow_[blocks_[jump.from].end - 1];
    const bool falls = jump.is_to_next();
    const bool is_call = last.transfer == Node::Transfer::kCall || last.transfer == Node::Transfer::kReturn;
    const std::string_view kind = is_call && !(falls && last.falls_through) ? " call"
                                  : jump.is_backward()                      ? " loop"
                                                                            : "";
    const int side = jump.is_backward() ? right_ : left_;
    const int lane = side + (jump.is_backward() ? 1 : -1) * (jump.lane + 2) * kLaneWidth;
    const std::string path =
        falls ? strf("M{} {}V{}", (left_ + right_) / 2, from.bottom(), to.top)
              : strf("M{0} {1}H{2}V{3}H{0}", side, from.bottom() - kPadding, lane, to.top + kPadding);
    return strf(R"(<path class="edge{}" d="{}"><title>{} to {}</title></path>)"
                "\n",
                kind, path, Flow::offset_text(blocks_[jump.from].first), Flow::offset_text(blocks_[jump.to].first));
  }

  const Kernel& kernel_;
  const PictureOptions& options_;
  Budget budget_;
  std::vector<Finding> findings_;  // Not shown: the checker reports them.
  Flow flow_;
  std::vector<BasicBlock> blocks_;
  std::vector<int> live_;
  std::uint64_t total_;
  SourceReader sources_;

  std::vector<Box> boxes_;  // One for each block.
  std::vector<Jump> jumps_;
  int most_live_ = 0;
  std::uint64_t most_issued_ = 0;
  int left_ = 0;  // Of the column of blocks.
  int right_ = 0;
  int width_ = 0;
  int height_ = 0;
};

}  // namespace
}  // namespace picture

std::string draw_control_flow(const Kernel& kernel, const PictureOptions& options) {
  return picture::Painter{kernel, options}.paint();
}

}  // namespace warpsmith::sass
