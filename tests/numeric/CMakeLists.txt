warpsmith_dependency(mpfr HEADER mpfr.h LIBRARY mpfr PACKAGE libmpfr-dev)
warpsmith_tests(warpsmith_numeric warpsmith_dependency::mpfr)
