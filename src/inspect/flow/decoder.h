/* Capstone, loaded when it is first needed.  Linking it would add 77,000 relocations and 3 MB to
   every start, and most looks decode nothing.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_DECODER_H
#define INSPECT_FLOW_DECODER_H

#include <capstone.h>

#define DECODER_QUOTE(text) #text
#define DECODER_NAME_FOR(major) "libcapstone.so." DECODER_QUOTE(major)
/* Its structs differ between major versions, so only that of the header will do. */
#define DECODER_LIBRARY DECODER_NAME_FOR(CS_API_MAJOR)

struct decoder {
    csh handle;
    cs_insn *last;
};

/* False if the library cannot be loaded, or was built without the architecture. */
bool decoder_open(struct decoder *decoder, cs_arch arch, cs_mode mode);
void decoder_close(struct decoder *decoder);
/* With details; it lasts until the next call.  NULL for what Capstone does not know. */
const cs_insn *decoder_decode(struct decoder *decoder, const uint8_t *code, size_t size,
                              uint64_t address);

#endif
