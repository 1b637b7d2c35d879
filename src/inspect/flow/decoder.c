/* SPDX-License-Identifier: MIT */
#include "decoder.h"

#include <dlfcn.h>

#include "util/memory.h"

#define EACH_FUNCTION(DO)                                                                          \
    DO(cs_open) DO(cs_option) DO(cs_malloc) DO(cs_disasm_iter) DO(cs_free) DO(cs_close)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
#undef DECLARE
    bool is_loaded;
} capstone;

/* It stays loaded.  The second place is where it was when gompd was built. */
static bool load(void)
{
    if (capstone.is_loaded)
        return true;
    void *library = dlopen(DECODER_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        library = dlopen(CAPSTONE_LIBDIR "/" DECODER_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    capstone.is_loaded = true;
#define FIND(name) capstone.is_loaded &= (capstone.name = dlsym(library, #name)) != NULL;
    EACH_FUNCTION(FIND)
#undef FIND
    return capstone.is_loaded;
}

bool decoder_open(struct decoder *decoder, cs_arch arch, cs_mode mode)
{
    if (!load() || capstone.cs_open(arch, mode, &decoder->handle) != CS_ERR_OK)
        return false;
    capstone.cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder->last = must_have(capstone.cs_malloc(decoder->handle));
    return true;
}

void decoder_close(struct decoder *decoder)
{
    if (!decoder->last)
        return;
    capstone.cs_free(decoder->last, 1);
    capstone.cs_close(&decoder->handle);
    decoder->last = NULL;
}

const cs_insn *decoder_decode(struct decoder *decoder, const uint8_t *code, size_t size,
                              uint64_t address)
{
    return capstone.cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->last)
               ? decoder->last
               : NULL;
}
