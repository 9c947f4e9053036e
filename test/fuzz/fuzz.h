/* What the fuzzers share.  They use malloc, so that the sanitizer knows each buffer's exact end. */
#ifndef WAREHOUSE_FUZZ_H
#define WAREHOUSE_FUZZ_H

#undef NDEBUG
#include <assert.h>

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

#endif
