#include <gmock/gmock.h>

#include <random>

#include "core/error.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/stored.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::io {
namespace {

using test::fails_with;
using test::has_bits_of;
using testing::ElementsAre;

std::string bytes_text(const Tensor& tensor) { return std::string{as_text(tensor.bytes())}; }

std::string npy_with(const std::string& header, const std::string& data) {
  return "\x93NUMPY" + little_endian(1, 2) + little_endian(header.size(), 2) + header + data;
}

std::string safetensors_with(const std::string& header, const std::string& data) {
  return little_endian(header.size(), 8) + header + data;
}

class Files : public testing::Test {
 protected:
  std::string saved(const std::string& contents) {
    write_file(path, contents);
    return path;
  }

  void read_every_tensor(const std::string& contents) {
    const Safetensors file{saved(contents)};
    for (const std::string& name : file.names()) file.tensor(name).clone();
  }

  test::Scratch scratch;
  std::string path = scratch.path("tensors");
  Tensor floats = Tensor::from<float>({2}, {1.5, -2});
};

TEST_F(Files, FortranOrderIsAViewWithTheRightRows) {
  const std::string data = bytes_text(Tensor::from<std::uint8_t>({6}, {1, 4, 2, 5, 3, 6}));
  const Tensor read = read_npy(saved(npy_with("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }\n", data)));
  EXPECT_THAT(read.strides(), ElementsAre(1, 2));
  EXPECT_TRUE(has_bits_of(read, Tensor::from<std::uint8_t>({2, 3}, {1, 2, 3, 4, 5, 6})));
}

TEST_F(Files, NpyHeadersFromPython2AndOtherWritersAreRead) {
  for (const char* header : {"{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L,), }\n",
                             R"({"shape":(2,),"fortran_order":False,"descr":"=f4"})",
                             "{ 'descr' : 'f4' ,\t'fortran_order' : True , 'shape' : ( 2 , ) }  \n"}) {
    EXPECT_TRUE(has_bits_of(read_npy(saved(npy_with(header, bytes_text(floats) + "more"))), floats)) << header;
  }
}

TEST_F(Files, AnyByteButZeroIsTrue) {
  const Tensor read = read_npy(saved(npy_with("{'descr':'|b1','fortran_order':False,'shape':(3,)}", {"\0\1\xff", 3})));
  EXPECT_EQ(bytes_text(read), std::string("\0\1\1", 3));
}

TEST_F(Files, DamagedNpySaysWhatIsWrong) {
  const std::pair<std::string, std::string_view> damaged[] = {
      {"", "it is empty"},
      {"1,2,3\n", "does not start as"},
      {"\x93NUMPY\x04", "version is 4"},
      {"\x93NUMPY" + little_endian(2, 2) + little_endian((1 << 20) + 1, 4), "the limit is 1048576"},
      {npy_with("{'descr': '<f4'}", "").substr(0, 14), "cut short"},
      {npy_with("{'descr': '<f4'}", ""), "lacks"},
      {npy_with("{'descr': '<f4', 'order': 'C'}", ""), "'order'"},
      {npy_with("{'shape': (two,)}", ""), "a length"},
      {npy_with("{'descr':'<f4','fortran_order':False,'shape':(3,)}", "12345678"), "f32[3] takes 12 bytes, but 8"}};
  for (const auto& each : damaged) {
    EXPECT_TRUE(fails_with([&] { read_npy(saved(each.first)); }, "WS-IO-001", {path, each.second}));
  }
  const std::string huge = npy_with("{'descr':'<f4','fortran_order':False,'shape':(4294967296,4294967296)}", "");
  EXPECT_TRUE(fails_with([&] { read_npy(saved(huge)); }, "WS-TENSOR-001", {path}));
}

TEST_F(Files, AHeaderOfAnyLengthGivesAlignedValues) {
  const std::string header = R"({"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]},)"
                             R"("b":{"dtype":"F32","shape":[2],"data_offsets":[3,11]}})";
  for (int padding = 0; padding < 8; ++padding) {
    const Safetensors file{saved(safetensors_with(header + std::string(padding, ' '), "abc" + bytes_text(floats)))};
    EXPECT_TRUE(has_bits_of(file.tensor("b"), floats));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(file.tensor("b").data()) % 4, 0);
  }
}

TEST_F(Files, ASeventyByteHeaderGivesBf16WordsAsTheyAre) {
  std::string header = R"({"w":{"dtype":"BF16","shape":[3],"data_offsets":[0,6]}})";
  header.resize(70, ' ');
  const Tensor w = Safetensors{saved(safetensors_with(header, {"\x80\x3f\x00\xc0\x7f\x7f", 6}))}.tensor("w");
  EXPECT_EQ(w.dtype(), DType::kBF16);
  EXPECT_THAT(std::vector(w.values<std::uint16_t>().begin(), w.values<std::uint16_t>().end()),
              ElementsAre(0x3f80, 0xc000, 0x7f7f));
}

TEST_F(Files, AlignedTensorsAreMappedAndWritingToThemLeavesTheFileAlone) {
  write_safetensors(path, {{"a", Tensor::from<std::uint8_t>({1}, {9})}, {"x", floats}});
  const Safetensors file{path};
  EXPECT_EQ(file.tensor("x").data(), file.tensor("x").data());
  file.tensor("x").values<float>()[0] = 7;
  EXPECT_TRUE(has_bits_of(Safetensors{path}.tensor("x"), floats));
}

TEST_F(Files, ATypeThatWeLackIsRefusedOnlyWhenAskedFor) {
  const Safetensors file{
      saved(safetensors_with(R"({"__metadata__":null,"q":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[8,9]},)"
                             R"("x":{"data_offsets":[0,8],"shape":[2],"dtype":"F32"}})",
                             bytes_text(floats) + "q"))};
  EXPECT_THAT(file.names(), ElementsAre("q", "x"));
  EXPECT_TRUE(has_bits_of(file.tensor("x"), floats));
  EXPECT_TRUE(fails_with([&] { file.tensor("q"); }, "WS-IO-003", {"'q'", "F8_E4M3", "tensor.float()"}));
}

TEST_F(Files, AMissingTensorGetsASuggestionOrAList) {
  write_safetensors(path, {{"weight", floats}, {"bias", floats}});
  EXPECT_TRUE(fails_with([&] { Safetensors{path}.tensor("wieght"); }, "WS-IO-004", {"did you mean 'weight'"}));
  EXPECT_TRUE(fails_with([&] { Safetensors{path}.tensor("embedding"); }, "WS-IO-004", {"it has bias, weight"}));
}

TEST_F(Files, DamagedSafetensorsSaysWhatIsWrong) {
  const auto with_entry = [](const std::string& fields) {
    return safetensors_with(R"({"x":{)" + fields + "}}", "1234");
  };
  const std::pair<std::string, std::string_view> damaged[] = {
      {"abc", "cut short"},
      {"version https://git-lfs.example/spec/v1\n", "git lfs pull"},
      {"<html>Not found</html>", "the limit is 100000000"},
      {safetensors_with(std::string(100'000, '[') + std::string(100'000, ']'), ""), "not a JSON object"},
      {safetensors_with(R"({"x":5})", ""), "\"dtype\""},
      {with_entry(R"("dtype":"U8","shape":[-1],"data_offsets":[0,1])"), "\"shape\""},
      {with_entry(R"("dtype":"U8","shape":[1],"data_offsets":[0,18446744073709551615])"), "whole numbers"},
      {with_entry(R"("dtype":"U8","shape":[1],"data_offsets":[2,1])"), "in that order"},
      {with_entry(R"("dtype":"U8","shape":[5],"data_offsets":[0,5])"), "cut short"},
      {with_entry(R"("dtype":"F32","shape":[2],"data_offsets":[0,4])"), "takes 8 bytes"},
      {with_entry(
           R"("dtype":"U8","shape":[3],"data_offsets":[0,3]},"y":{"dtype":"U8","shape":[2],"data_offsets":[2,4])"),
       "overlap"}};
  for (const auto& each : damaged) {
    EXPECT_TRUE(fails_with([&] { read_every_tensor(each.first); }, "WS-IO-002", {path, each.second}));
  }
}

TEST_F(Files, WhatAFormatCannotHoldIsRefusedAndHarmsNoFile) {
  saved("old");
  EXPECT_TRUE(fails_with([&] { write_npy(path, Tensor::zeros(DType::kBF16, {1})); }, "WS-IO-005", {"safetensors"}));
  EXPECT_TRUE(fails_with([&] { write_safetensors(path, {{"__metadata__", floats}}); }, "WS-IO-005", {"reserves"}));
  EXPECT_TRUE(fails_with([&] { write_safetensors(path, {{"\xff", floats}}); }, "WS-IO-005", {"UTF-8"}));
  EXPECT_EQ(read_text_file(path), "old");
}

TEST_F(Files, RandomDamageGivesATensorOrACodedError) {
  write_npy(path, floats);
  const std::string npy{as_text(read_file(path).bytes)};
  write_safetensors(path, {{"a", floats}, {"b", floats}});
  const std::string safetensors{as_text(read_file(path).bytes)};
  std::mt19937 random{1};
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string contents = trial % 2 == 0 ? npy : safetensors;
    contents[random() % contents.size()] = static_cast<char>(trial % 3 == 0 ? '0' + random() % 10 : random());
    if (trial % 7 == 0) contents.resize(random() % contents.size());
    try {
      trial % 2 == 0 ? void(read_npy(saved(contents)).clone()) : read_every_tensor(contents);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace warpsmith::io
