// What a wheel's libzip gets in place of OpenSSL, which is two fifths of a wheel's limit. libzip uses it for encrypted
// archives, which Warpsmith refuses before opening them, and for random numbers.
#include <sys/random.h>

int RAND_bytes(unsigned char* bytes, int count) { return getrandom(bytes, count, 0) == count; }

// scripts/wheel gives this the names of the other functions. In OpenSSL, a result of zero or null is a failure.
void* unsupported(void) { return 0; }
