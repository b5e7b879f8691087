/*
 * How a helper writes to its exec log (inprocess/ring/slots/exec_log.h), which tells the recorder
 * what the helper could and could not trace. All of it leaves errno alone.
 */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

#include <sys/types.h>

#define TEXT_OF_(word) #word
#define TEXT_OF(word) TEXT_OF_(word)
#define HELPER_NAME TEXT_OF(HELPER)

/** Until this is called, no note is left and no inherited sandbox is known. */
void notes_open(void);

/** Note that the helper has started in this program. This calls notes_open() too. */
void note_start(void);

/** Note that the helper sees only a part of this program. Each gap is noted once. */
void note_gap(enum gap gap);

/** A note's sequence number. Take it before an exec, so that it is lower than the new program's. */
uint64_t note_order(void);

/** Why the helper would not work in a program that is started with this environment, if at all. */
enum gap next_program_gap(char *const *environment);

/** Note an exec by a child that was spawned or, if `child` is 0, by this process. */
void note_exec(uint64_t order, pid_t child, const char *path, char *const *environment);
void note_exec_failed(void);

/** The inode of the caller's pid namespace, or 0. */
uint32_t own_pid_namespace_now(void);

/** A helper may define this, to undo what it did in helper_before_call(). */
void helper_after_failed_exec(void) __attribute__((weak, visibility("hidden")));
