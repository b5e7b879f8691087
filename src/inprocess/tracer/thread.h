/*
 * Each thread's cached identity: its ids, name and namespaces, which it writes in announcements.
 * Reading them takes system calls, so a thread does that again only after the process's epoch has
 * changed. Whatever may change an identity, such as a fork or setuid(), starts a new epoch.
 */
#pragma once

#include "inprocess/tracer/process.h"

#pragma GCC visibility push(hidden)

/* Channels beyond this many share marks, which costs announcements and nothing else. */
#define THREAD_MARKS 4

struct thread {
	struct ring_mark marks[THREAD_MARKS];
	uint64_t epoch;		    /* when `identity` was read */
	uint32_t flags;		    /* which optional parts were read */
	uint32_t namespace_changes; /* that counter when its namespaces were read */
	struct identity identity;
};

/* Initial-exec, since other models may allocate on first use, which can be in a signal handler. */
extern __thread struct thread this_thread __attribute__((tls_model("initial-exec")));

/** Have each thread read its identity again, and announce it, at its next event. */
void threads_forget_identity(void);

/** The same, with its namespaces, which take long to read. */
void threads_forget_namespaces(void);

/** Counts the times that the program has said that its user or namespaces have changed. */
extern uint32_t credential_changes;

/** The inode of a file in /proc/self/ns, or 0. */
uint32_t namespace_id(const char *path);

/** The process's pid namespace never changes, so it can be read before a sandbox forbids that. */
uint32_t process_pid_namespace(void);

/**
 * Describe the calling thread for a channel with these flags. The caller fills in `mark`. Safe in
 * signal handlers; may change errno.
 */
struct author thread_as_author(uint32_t flags);

#pragma GCC visibility pop
