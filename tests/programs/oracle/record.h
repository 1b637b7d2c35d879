/* What the runtime tells a program about itself, printed for tests/live/oracle to compare with
   what libompd says from outside. */
#ifndef ORACLE_RECORD_H
#define ORACLE_RECORD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Call first.  READY is printed once `threads` threads have parked. */
void oracle_begin(int threads);

/* Each records the calling task, which must set no ICV afterwards, and returns its id. */
int oracle_initial(void);
int oracle_implicit(int parent);
int oracle_explicit(int parent);

/* The calling worker will be idle when the program is ready. */
void oracle_idle(void);

/* The calling thread stays in `task` for good; 0 means that it is no OpenMP thread. */
void oracle_park(int task);

struct oracle_scene {
    const char *name;
    void (*play)(void);
    int threads;
};

/* Plays the scene that the command line names.  The last scene has no name. */
int oracle_main(int argc, char **argv, const struct oracle_scene *scenes);

#ifdef __cplusplus
}
#endif

#endif
