warpsmith_dependency(mpfr HEADER mpfr.h ARCHIVE mpfr PACKAGE libmpfr-dev)
warpsmith_tests(warpsmith_numeric warpsmith_dependency::mpfr)
