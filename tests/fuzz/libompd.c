/* The whole library over a damaged process.  The first byte chooses the process and the tool, the
   second chooses the questions, and the rest is the damage. */
#include <stdlib.h>

#include "../unit/libompd/mock/survey.h"

/* A sound scene takes a few thousand, and a walk that met its limit would take millions. */
enum { MAX_READS = 500000 };

enum { FROZEN = 0x80, WITH_EXTENSION = 0x40, STRIPPED = 0x20, LOADED_LATE = 0x10 };
enum { WITH_AGENT = 0x80 }; /* in the second byte */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int releases[] = {7, 10, 11, 12, 16};
    static const char *const environment[] = {
        "OMP_NUM_THREADS=6,2,3", "OMP_PROC_BIND=spread,close", "OMP_STACKSIZE= 1 M",
        "GOMP_SPINCOUNT=10k",    "OMP_WAIT_POLICY_ALL=active", NULL,
    };
    if (size < 2)
        return 0;
    unsigned kind = data[0] % LOADED_LATE;
    struct scene scene = scene_new((struct mock_options){
        .machine = kind % MOCK_MACHINES,
        .gcc_major = releases[kind % COUNT_OF(releases)],
        .described = kind == MOCK_MACHINES * COUNT_OF(releases),
        .stripped = data[0] & STRIPPED,
        .loaded_late = data[0] & LOADED_LATE,
        .agent = data[1] & WITH_AGENT,
        .environment = environment,
    });
    survey_damage(&scene, data + 2, size - 2);

    mock_tool = (struct mock_tool){0};
    ompd_initialize(202111, &mock_callbacks);
    if (data[0] & WITH_EXTENSION)
        gompd_set_tool_callbacks(&mock_tool_callbacks);
    else if (data[1] & WITH_AGENT)
        gompd_set_tool_callbacks(&mock_no_tool_callbacks);
    survey_parts(scene.mock, data[0] & FROZEN, data[1] % SURVEY_PARTS, 1, NULL);
    if (mock_tool.blocks || mock_tool.reads > MAX_READS)
        abort();
    free(scene.mock);
    return 0;
}
