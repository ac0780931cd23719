// Any bytes give a tokenizer that can encode and decode, or a coded error.
#include "fuzz/fuzzing.h"
#include "tokenizer/tokenizer.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  return test::allowing_refusal([&] {
    const tokenizer::Tokenizer loaded{test::file_holding(data, size)};
    std::string decoded;
    for (const tokenizer::TokenId id : loaded.encode("aab ab<end>aaa  12's é\n")) decoded += loaded.bytes_of(id);
  });
}
