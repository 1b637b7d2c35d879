#include "core_file.h"

#include <elf.h>
#include <string.h>

#include "gaps.h"
#include "util/numbers.h"

static bool begins_with(const void *bytes, size_t size, const char *start)
{
    return size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

static const char *advice_for(const void *bytes, size_t size)
{
    if (begins_with(bytes, size, "ProblemType:"))
        return " but a report of apport's. Take the core out with apport-unpack REPORT DIR, and "
               "give DIR/CoreDump.";
    if (begins_with(bytes, size, "{"))
        return ". To read a JSON report, use ompstack merge.";
    return ". Give a process id, or a core from the kernel or gcore, which may be compressed with "
           "zstd, xz, lz4, gzip or bzip2.";
}

bool core_file_check_start(const char *name, const void *bytes, size_t size,
                           struct failure *failure)
{
    if (size == 0)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is empty: it is not a core file, or one cut off at its start. %s",
                           name, gaps_causes_of_cut);
    if (!begins_with(bytes, size, ELFMAG))
        return failure_set(failure, FAILURE_OTHER, "%s is not a core file%s", name,
                           advice_for(bytes, size));
    /* The type lies at the same place in both classes. */
    const uint8_t *header = bytes;
    if (size >= sizeof(Elf64_Ehdr)
        && decode_unsigned(header + offsetof(Elf64_Ehdr, e_type), sizeof(Elf64_Half),
                           header[EI_DATA] == ELFDATA2MSB)
               != ET_CORE)
        return failure_set(failure, FAILURE_OTHER,
                           "%s is not a core file but a program or library. Give its core too, as "
                           "in ompstack CORE EXECUTABLE, or start it with ompstack run.",
                           name);
    return true;
}
