# tests/lm/test_tokenizers.py compares this program with the `tokenizers` package.
add_executable(tokenize_texts tokenize_texts.cpp)
target_link_libraries(tokenize_texts PRIVATE warpsmith_tokenizer)

warpsmith_tests(warpsmith_tokenizer)
add_dependencies(tokenizer_tests tokenize_texts)
