#include "language/parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.h"
#include "core/text.h"
#include "language/arguments.h"
#include "language/errors.h"
#include "language/functions.h"
#include "language/lexer.h"
#include "language/vocabulary.h"

namespace warpsmith {
namespace {

constexpr std::size_t kMaxProgramBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxNameLength = 1024;

std::string_view advice_for(std::string_view invalid) {
  if (invalid == "!") return "write 'not' for a bool, and '~' for the bits of an integer";
  return "outside comments, use ASCII names, numbers and + - * / % @ & | ^ ~ < > = ( ) [ ] , : ;";
}

[[noreturn]] void refuse_type(std::string_view found) {
  fail(errors::kUnknownType, "{} is not a type; use {}", found, kEveryDTypeName);
}

Expr within_limit(Expr expression) {
  if (expression.depth() <= kMaxDepth) return expression;
  fail(errors::kTooDeep, "this expression is more than {} operations deep; name a part of it with 'let'", kMaxDepth);
}

// The subscript that is being read.
struct PartialSubscript {
  std::array<std::optional<Expr>, 3> parts;
  std::size_t colons = 0;
};

// A construct that waits for the expression being read. These are kept on a stack of our own, since the thread's may
// be too small for the deepest nesting.
struct Open {
  enum class Kind { kPlus, kPrefix, kInfix, kBracket, kCall, kSlice };

  Kind kind;
  Precedence loosest = Precedence::kOr;  // A looser operator ends that expression.
  TextPosition at;
  Infix::Meaning op;
  std::vector<Expr> operands;
  std::optional<Expr> compared;  // That of an infix's left side.
  std::string_view function;
  std::string_view keyword;  // That of the argument being read, if it has one.
  std::vector<Keyword> keywords;
  PartialSubscript subscript;

  Expr::Head head() const {
    return std::visit([](auto each) { return Expr::Head{each}; }, op);
  }
};

// An expression that has just been read.
struct Operand {
  Expr value;
  bool can_be_sliced = false;
  std::optional<Expr> compared;  // If it is a comparison, its right side: a < b < c is a < b and b < c.
};

// Errors are thrown without a position; `parse` adds the one that `blame_` holds.
class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_{text} { open_.reserve(16); }

  TextPosition blame() const { return blame_; }

  Assignments program() {
    Assignments assignments;
    advance();
    while (token_.kind != Token::Kind::kEnd) {
      if (!at_separator()) assignments.push_back(assignment());
      if (!at_separator()) expected("an operator, ';' or the end of the line");
      advance();
    }
    return assignments;
  }

 private:
  Assignment assignment() {
    const bool is_let = accept("let");
    if (token_.kind != Token::Kind::kName) expected("a name to assign, as in 'y = x + 1'");
    const Token target = advance();
    if (!is_let && token_.is("[")) {
      const Expr part = expression(Operand{build(std::string{target.text}, {}, target.position), true});
      expect("=");
      const Expr value = expression();
      blame_ = target.position;
      return expr::assign_slice(part, value);
    }
    const std::optional<DType> storage = accept(":") ? std::optional{type()} : std::nullopt;
    expect("=");
    return {std::string{target.text}, expression(), storage, is_let, target.position};
  }

  DType type() {
    blame_ = token_.position;
    if (token_.kind != Token::Kind::kName) refuse_type(describe(token_));
    const DType named = storage_named(token_.text);
    advance();
    return named;
  }

  // Each step gives the expression that it has read, or nothing if it has opened a construct that waits for one.
  Expr expression(std::optional<Operand> read = std::nullopt) {
    while (true) {
      const std::optional<Infix> infix =
          read && token_.kind == Token::Kind::kSymbol ? infix_named(token_.text) : std::nullopt;
      if (!read) {
        read = operand();
      } else if (read->can_be_sliced && token_.is("[")) {
        Open& opened = open({.kind = Open::Kind::kSlice, .at = advance().position});
        opened.operands.reserve(3);
        opened.operands.push_back(std::move(read->value));
        read = continue_slice();
      } else if (infix && infix->precedence >= loosest()) {
        // A power groups to the right, and its exponent may have a sign.
        const Precedence right =
            infix->precedence == Precedence::kPower ? Precedence::kSign : tighter_than(infix->precedence);
        Open& opened = open({Open::Kind::kInfix, right, advance().position, infix->meaning});
        opened.operands.reserve(2);
        opened.operands.push_back(std::move(read->value));
        if (infix->precedence == Precedence::kComparison) opened.compared = std::move(read->compared);
        read.reset();
      } else if (open_.empty()) {
        require_value(read->value);
        return std::move(read->value);
      } else {
        read = give_to_innermost(std::move(read->value));
      }
    }
  }

  std::optional<Operand> operand() {
    const TextPosition at = token_.position;
    if (open_.size() >= kMaxBrackets) {
      blame_ = at;
      fail(errors::kTooDeep, "this is nested more than {} deep; name a part of it with 'let'", kMaxBrackets);
    }
    if (token_.kind == Token::Kind::kNumber) return Operand{literal("", at), true};
    if (token_.kind == Token::Kind::kName) return after_name(advance());
    if (loosest() <= Precedence::kNot && accept("not")) {
      open({Open::Kind::kPrefix, Precedence::kNot, at, Op::kNot});
    } else if (accept("~")) {
      open({Open::Kind::kPrefix, Precedence::kSign, at, Op::kInvert});
    } else if (accept("+")) {
      open({Open::Kind::kPlus, Precedence::kSign});
    } else if (accept("-")) {
      // The sign is part of a literal, or the least i32 and i64 could not be written. But -2 ** 2 is -4.
      if (token_.kind == Token::Kind::kNumber && !Lexer{lexer_}.next().is("**")) return Operand{literal("-", at)};
      open({Open::Kind::kPrefix, Precedence::kSign, at, Op::kNegate});
    } else if (accept("(")) {
      open({.kind = Open::Kind::kBracket, .at = at});
      return continue_tuple();
    } else {
      expected(token_.is("[") ? "'(', since there are no lists; write a tuple" : "a name, a number or '('");
    }
    return std::nullopt;
  }

  // Keywords, types, None, True and False are not reserved words: what stands around a name tells them from a tensor.
  std::optional<Operand> after_name(const Token& name) {
    if (accept("(")) {
      open({.kind = Open::Kind::kCall, .at = name.position, .function = name.text}).operands.reserve(3);
      return continue_call();
    }
    if (is_in(Open::Kind::kCall) && open_.back().keyword.empty() && accept("=")) {
      open_.back().keyword = name.text;
      return std::nullopt;
    }
    if (token_.is(",") || token_.is(")") || token_.is("]")) {
      const std::optional<DType> dtype = is_in(Open::Kind::kCall) ? dtype_named(name.text) : std::nullopt;
      if (dtype && wants_type(open_.back())) return Operand{type_argument(*dtype)};
      const bool is_keyword_value = is_in(Open::Kind::kCall) && !open_.back().keyword.empty();
      const bool is_subscript = is_in(Open::Kind::kSlice) && open_.back().subscript.colons == 0;
      if ((is_keyword_value || is_subscript) && name.text == "None") return Operand{none()};
      const std::optional<Number> truth = is_keyword_value ? truth_named(name.text) : std::nullopt;
      if (truth) return Operand{build(*truth, {}, name.position)};
    }
    return Operand{build(std::string{name.text}, {}, name.position), true};
  }

  bool wants_type(const Open& call) {
    blame_ = call.at;
    const std::vector<Builtin::Parameter>& parameters = builtin_named(call.function).parameters;
    const auto parameter = call.keyword.empty()
                               ? parameters.begin() + std::min(std::ssize(call.operands), std::ssize(parameters))
                               : std::ranges::find(parameters, call.keyword, &Builtin::Parameter::name);
    return parameter != parameters.end() && parameter->kind == Builtin::Parameter::Kind::kType;
  }

  std::optional<Operand> give_to_innermost(Expr value) {
    Open& innermost = open_.back();
    switch (innermost.kind) {
      case Open::Kind::kPlus:
        require_value(value);
        return close({std::move(value)});
      case Open::Kind::kPrefix:
        return close({build(innermost.head(), {std::move(value)}, innermost.at)});
      case Open::Kind::kInfix:
        return close(finish_infix(innermost, std::move(value)));
      case Open::Kind::kBracket:
        if (innermost.operands.empty() && accept(")")) return close({std::move(value), true});
        innermost.operands.push_back(std::move(value));
        if (!token_.is(")") && !accept(",")) expected("')'");
        return continue_tuple();
      case Open::Kind::kCall:
        add_argument(innermost, std::move(value));
        if (!token_.is(")") && !accept(",")) expected("',' or ')'");
        return continue_call();
      case Open::Kind::kSlice:
        innermost.subscript.parts[innermost.subscript.colons] = std::move(value);
        return continue_slice();
    }
    WS_UNREACHABLE();
  }

  Operand finish_infix(Open& infix, Expr right) {
    infix.operands.push_back(infix.compared ? build(infix.head(), {*infix.compared, right}, infix.at) : right);
    Operand whole{build(infix.compared ? Op::kAnd : infix.head(), std::move(infix.operands), infix.at)};
    if (infix.loosest == tighter_than(Precedence::kComparison)) whole.compared = std::move(right);
    return whole;
  }

  std::optional<Operand> continue_tuple() {
    if (!accept(")")) return std::nullopt;
    return close({build(TensorOp::kTuple, std::move(open_.back().operands), open_.back().at), true});
  }

  void add_argument(Open& call, Expr value) {
    if (!call.keyword.empty()) {
      call.keywords.push_back({std::exchange(call.keyword, {}), std::move(value)});
    } else if (call.keywords.empty()) {
      call.operands.push_back(std::move(value));
    } else {
      blame_ = call.at;
      fail(errors::kSyntax, "an argument of {} follows '{}='; put the keywords last", call.function,
           call.keywords.back().name);
    }
  }

  std::optional<Operand> continue_call() {
    if (!accept(")")) return std::nullopt;
    Open& call = open_.back();
    blame_ = call.at;
    const Builtin& function = builtin_named(call.function);
    return close({within_limit(call_builtin(function, std::move(call.operands), call.keywords, call.at)), true});
  }

  // Goes on to the next index or bound that is written out, or to the ']'.
  std::optional<Operand> continue_slice() {
    Open& slice = open_.back();
    auto& [parts, colons] = slice.subscript;
    while (true) {
      const bool is_new = colons == 0 && !parts[0];
      if (is_new && token_.is("]") && slice.operands.size() > 1) break;
      if (is_new && accept("...")) {
        parts[0] = build(TensorOp::kEllipsis, {}, slice.at);
      } else if (colons < 2 && accept(":")) {
        ++colons;
        continue;
      } else if (is_new || !(parts[colons] || token_.is(",") || token_.is("]") || token_.is(":"))) {
        return std::nullopt;
      }
      slice.operands.push_back(finish_subscript(std::exchange(slice.subscript, {}), slice.at));
      if (token_.is("]")) break;
      if (!accept(",")) expected("',' or ']', since a subscript is an index, start:stop:step or '...'");
    }
    advance();
    return close({build(TensorOp::kSlice, std::move(slice.operands), slice.at), true});
  }

  Expr finish_subscript(PartialSubscript subscript, TextPosition at) {
    if (subscript.colons == 0) return std::move(*subscript.parts[0]);
    std::vector<Expr> parts;
    parts.reserve(subscript.parts.size());
    for (std::optional<Expr>& part : subscript.parts) parts.push_back(std::move(part).value_or(none()));
    return build(TensorOp::kRange, std::move(parts), at);
  }

  const Expr& none() { return none_ ? *none_ : none_.emplace(TensorOp::kNone, std::vector<Expr>{}); }

  bool is_in(Open::Kind kind) const { return !open_.empty() && open_.back().kind == kind; }
  Precedence loosest() const { return open_.empty() ? Precedence::kOr : open_.back().loosest; }
  Open& open(Open&& construct) { return open_.emplace_back(std::move(construct)); }

  Operand close(Operand whole) {
    open_.pop_back();
    return whole;
  }

  Expr literal(std::string sign, TextPosition at) {
    const std::optional<Number> number = Number::parse(sign.append(token_.text));
    if (!number) {
      blame_ = token_.position;
      fail(errors::kBadToken, "{} is not a number; write one like 2, 0.5, 1e-5 or, in up to 64 bits, 0xFF",
           describe(token_));
    }
    advance();
    return build(*number, {}, at);
  }

  Expr build(Expr::Head&& head, std::vector<Expr>&& operands, TextPosition at) {
    blame_ = at;
    return within_limit({std::move(head), std::move(operands), at});
  }

  bool at_separator() const {
    return token_.is(";") || token_.kind == Token::Kind::kLineEnd || token_.kind == Token::Kind::kEnd;
  }

  Token advance() {
    const Token taken = std::exchange(token_, lexer_.next());
    if (token_.kind == Token::Kind::kInvalid) {
      blame_ = token_.position;
      fail(errors::kBadToken, "{} is not part of the language; {}", describe(token_), advice_for(token_.text));
    }
    if (token_.kind == Token::Kind::kName && token_.text.size() > kMaxNameLength) {
      blame_ = token_.position;
      fail(errors::kTooLong, "this name has {} characters, and the limit is {}", token_.text.size(), kMaxNameLength);
    }
    return taken;
  }

  bool accept(std::string_view symbol) {
    if (!token_.is(symbol)) return false;
    advance();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) expected(strf("'{}'", symbol));
  }

  [[noreturn]] void expected(std::string_view wanted) {
    blame_ = token_.position;
    fail(errors::kSyntax, "found {}, but expected {}", describe(token_), wanted);
  }

  Lexer lexer_;
  Token token_;
  TextPosition blame_;
  std::vector<Open> open_;
  std::optional<Expr> none_;
};

}  // namespace

Assignments parse(std::string_view text, std::string_view source_name) {
  if (text.size() > kMaxProgramBytes) {
    fail(errors::kTooLong, "{}: the program has {} bytes, and the limit is {}; split it into several", source_name,
         text.size(), kMaxProgramBytes);
  }
  const std::string decoded = decode_text(text, source_name);
  Parser parser{decoded};
  try {
    return parser.program();
  } catch (const Error& error) {
    throw error.at(describe(source_name, parser.blame()));
  }
}

bool is_name(std::string_view text) {
  const auto is_ascii = [](unsigned char each) { return each < 0x80; };
  if (text.size() > kMaxNameLength || !std::ranges::all_of(text, is_ascii)) return false;
  const Token token = Lexer{text}.next();
  return token.kind == Token::Kind::kName && token.text.size() == text.size();
}

void require_name(std::string_view text) {
  if (is_name(text)) return;
  fail(text.size() > kMaxNameLength ? errors::kTooLong : errors::kBadToken,
       "'{}' is not a name; use up to {} letters, digits and _, and no reserved word", text.substr(0, 60),
       kMaxNameLength);
}

DType storage_named(std::string_view name) {
  const std::optional<DType> named = dtype_named(name);
  if (!named) refuse_type(strf("'{}'", name.substr(0, 60)));
  return *named;
}

}  // namespace warpsmith
