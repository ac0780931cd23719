// What a wheel's libzip gets in place of OpenSSL, which is two fifths of a wheel's limit. libzip uses it for encrypted
// archives, which Warpsmith refuses before opening them, and for random numbers. scripts/wheel renames libzip's imports
// to these, so that they hide nothing from a real OpenSSL that a driver loads later.
#include <sys/random.h>

int warpsmith_random_bytes(unsigned char* bytes, int count) { return getrandom(bytes, count, 0) == count; }

// This stands for every other function. In OpenSSL, a result of zero or null is a failure.
void* warpsmith_unsupported(void) { return 0; }
