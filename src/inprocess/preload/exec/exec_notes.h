/* A helper's side of its exec log (inprocess/ring/slots/exec_log.h). All of it leaves errno alone.
 */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

#include <sys/types.h>

#define TEXT_OF_(word) #word
#define TEXT_OF(word) TEXT_OF_(word)
#define HELPER_NAME TEXT_OF(HELPER)

/** Until this is called, no note is left and no inherited sandbox is known. */
void notes_open(void);

/** The helper works in this program. It opens the notes too. */
void note_start(void);

/** It sees only a part of this program. Each gap is noted once. */
void note_gap(enum gap gap);

/** Taken before an exec or a spawn, so that it is lower than that of the new program's start. */
uint64_t note_order(void);

/** What a program that we start with this environment will lack, there or in a container. */
enum gap next_program_gap(char *const *environment);

/** Of a child that was spawned, or with 0 of this process. */
void note_exec(uint64_t order, pid_t child, const char *path, char *const *environment);
void note_exec_failed(void);

/** The inode of the caller's pid namespace, or 0. */
uint32_t own_pid_namespace_now(void);

/** A helper may define this, to undo what it did in helper_before_call(). */
void helper_after_failed_exec(void) __attribute__((weak, visibility("hidden")));
