/*
 * Keeps a helper within the program's seccomp sandbox. A filter may kill the process for a system
 * call that only the helper makes. So the helper reads each filter as the program installs it,
 * through prctl() or syscall(), and from then on leaves out the calls that it forbids.
 */
#pragma once

#include "inprocess/preload/next.h"
#include "inprocess/ring/slots/exec_log.h"

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/** At load, learn what earlier programs' filters forbid, and log this one's for later programs. */
void sandbox_join(struct sandbox_log *log);

/** The program is about to make this call. */
void sandbox_note_call(long number, long first, long second, long third);

/** Whether the system call goes through whatever its arguments, in every thread. */
bool sandbox_allows(long number);

/** False once reading the CPU's time stamp counter would raise SIGSEGV. */
bool sandbox_allows_ticks(void);

/** Make a system call of the helper's own, if the sandbox allows it. Else it gives -1. */
#define OWN_CALL(number, ...) (sandbox_allows(number) ? NEXT(syscall)(number, __VA_ARGS__) : -1)

/**
 * A helper may define this. It runs before each prctl, seccomp, rt_sigaction, sigaltstack and
 * execve that the program is seen to make. A new filter counts already, but is not yet in force.
 */
void helper_before_call(long number, long first, long second)
	__attribute__((weak, visibility("hidden")));

/** A helper may define this too. It runs before each futex call made through syscall(). */
void helper_before_futex(int operation) __attribute__((weak, visibility("hidden")));
