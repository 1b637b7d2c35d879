/* The profile may end before the program does.  ompstack then goes on standing in for the program,
   so that whoever started it still gets its status, and their signals still reach it. */
#include "started.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "ompstack/common/destination.h"
#include "ompstack/common/family.h"
#include "ompstack/common/program.h"
#include "ompstack/common/rescue.h"
#include "recording.h"

/* After Ctrl-C the program has this long to end, so that the result comes after its last words. */
#define LAST_WORDS_TIME (200 * NS_PER_MS)

struct stand_in {
    const struct options *options;
    struct relay relay;
    struct recording *recording; /* NULL once the profile has ended */
    numbers_t outsiders;
    bool is_interrupted;
};

static struct rescue_state state_of(const struct relay *relay)
{
    return (struct rescue_state){
        .program = relay->program,
        .deadline = NEVER,
        .status = relay->has_exited ? program_shell_status(relay->wait_status) : -1};
}

static bool is_from_inside(const struct stand_in *self, pid_t sender)
{
    numbers_t pids = sender ? family_descendants(getpid(), self->outsiders) : (numbers_t){0};
    bool is_inside = sender == self->relay.program;
    FOR_EACH (pid, pids)
        is_inside |= *pid == sender;
    free(pids.items);
    return is_inside;
}

/* What the program sends is meant for its group or its parent, as in `ompstack run`. */
static void serve_signal(struct stand_in *self, const struct received *received)
{
    bool is_request = received->signal == SIGTERM && !received->was_sent_to_many;
    if (!is_request && is_from_inside(self, received->sender))
        return;
    relay_pass_on(&self->relay, received);
    self->is_interrupted |= received->signal == SIGINT || received->signal == SIGTERM;
    if (received->signal == SIGWINCH && self->recording)
        recording_redraw(self->recording);
}

/* Waits for a signal, until `deadline` at most, and deals with it. */
static void serve(struct stand_in *self, uint64_t deadline)
{
    if (!descriptors_await(&self->relay.fd, 1, deadline))
        return;
    received_t signals = relay_receive(&self->relay);
    rescue_unblock_faults();
    rescue_save(state_of(&self->relay));
    FOR_EACH (received, signals)
        serve_signal(self, received);
    free(signals.items);
    if (self->relay.stop_signal) {
        if (self->recording)
            panel_remove(&self->recording->panel);
        relay_follow_stop(&self->relay, self->recording ? self->recording->end : NEVER);
        self->relay.stop_signal = 0;
    }
}

static bool has_failed_to_start(const struct stand_in *self)
{
    int status = state_of(&self->relay).status;
    return !self->recording->subjects.any_has_runtime
           && (status == STATUS_NOT_FOUND || status == STATUS_CANNOT_EXECUTE);
}

static void record(struct stand_in *self)
{
    struct recording recording;
    recording_open(&recording, self->options);
    self->recording = &recording;
    VECTOR_ADD(recording.finder.ancestors, getpid());
    FOR_EACH (pid, self->outsiders)
        VECTOR_ADD(recording.finder.outsiders, *pid);
    subjects_add(&recording.subjects, self->relay.program, true);
    recording_start(&recording);
    while (!self->relay.has_exited && !self->is_interrupted && clock_ns() < recording.end)
        serve(self, recording_step(&recording));

    panel_remove(&recording.panel);
    uint64_t deadline = self->is_interrupted ? clock_ns() + LAST_WORDS_TIME : 0;
    while (!self->relay.has_exited && clock_ns() < deadline)
        serve(self, deadline);
    if (!has_failed_to_start(self))
        recording_finish(&recording);
    recording_close(&recording);
    self->recording = NULL;
}

static void take_over(struct stand_in *self, const struct rescue_state *state)
{
    complain("ompstack has crashed or run out of memory, so %s is no longer sampled.",
             self->options->operands[0]);
    rescue_take_over(&self->relay, state, self->options->operands);
}

static bool start(struct stand_in *self, struct failure *failure)
{
    const struct options *options = self->options;
    if (!relay_open(&self->relay, failure))
        return false;
    struct rescue_state state;
    if (rescue_has_happened(&state)) {
        take_over(self, &state);
        return true;
    }
    self->outsiders = family_descendants(getpid(), (numbers_t){0});
    /* Orphans stay descendants, which is also what lets Yama allow sampling them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct program program = {.argv = options->operands, .notices = -1};
    if (!program_start(&program, &self->relay, failure))
        return false;
    if (self->relay.witness.pid)
        VECTOR_ADD(self->outsiders, self->relay.witness.pid);
    descriptors_leave_to_program(options->output ? options->output : "-");
    rescue_prepare(options->argv, state_of(&self->relay));
    record(self);
    return true;
}

int profile_started(const struct options *options)
{
    if (!destination_check_pattern(options->output))
        return STATUS_NO_REPORT;
    struct stand_in self = {.options = options};
    struct failure failure;
    if (!start(&self, &failure)) {
        complain("%s", failure.message);
        free(self.outsiders.items);
        return STATUS_NO_REPORT;
    }
    descriptors_leave_to_program(NULL);
    while (!self.relay.has_exited)
        serve(&self, NEVER);
    witness_end(&self.relay.witness);
    free(self.outsiders.items);
    relay_follow_interrupt(&self.relay);
    return program_shell_status(self.relay.wait_status);
}
