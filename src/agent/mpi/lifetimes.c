/* SPDX-License-Identifier: MIT */
#include "lifetimes.h"

#include "operations.h"

/* Puts the thread in `call`, and the process in `phase` if it is in `phase_before`. */
static void note_phase(enum call_id call, enum record_phase phase_before, enum record_phase phase)
{
    begin_update();
    self.record->operation = (struct operation_record){.call = call};
    self.record->awaited_count = 0;
    records.calls++;
    if (records.phase == phase_before)
        records.phase = phase;
    end_update();
}

int record_init(const struct call *call, word *a)
{
    bool is_recorded = may_record();
    if (is_recorded)
        note_phase(call->id, RECORD_NOT_STARTED, RECORD_STARTING);
    int error = forward(call, a);
    if (is_recorded) {
        note_phase(NO_CALL, RECORD_STARTING, RECORD_NOT_STARTED);
        communicators_start();
    }
    return error;
}

int record_finalize(const struct call *call, word *a)
{
    bool is_recorded = may_record();
    if (is_recorded)
        note_phase(call->id, RECORD_ACTIVE, RECORD_FINALIZING);
    int error = forward(call, a);
    if (is_recorded)
        note_phase(NO_CALL, RECORD_FINALIZING, RECORD_FINALIZED);
    return error;
}

/* communicator, name */
int record_set_name(const struct call *call, word *a)
{
    int error = FORWARD(2);
    if (error || !may_record())
        return error;
    begin_update();
    struct communicator_record *communicator = communicator_use(handle_of(a[1]));
    if (communicator) {
        size_t length = strnlen((const char *)a[2], sizeof communicator->name - 1);
        memcpy(communicator->name, (const char *)a[2], length);
        communicator->name[length] = '\0';
        communicator_release(communicator);
    }
    end_update();
    return error;
}

/* Its attributes' callbacks may still use it, so it counts as freed only afterwards. */
int record_comm_free(const struct call *call, word *a)
{
    struct operation_record operation = {.call = call->id};
    if (!a[1] || !enter(&operation, handle_at(a[1], 0)))
        return FORWARD(1);
    int error = FORWARD(1);
    begin_update();
    operation.communicator->is_freed |= !error;
    end_update();
    return leave(&operation, error, 0, 0);
}
