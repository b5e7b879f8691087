/*
 * An exec log is a table of slots (slots.h) that tells a recorder which programs its preloaded
 * helper got into. The helper writes a message, called a note, as it starts in a program, and
 * another before each exec. An exec with no start after it is a program that ran untraced. A helper
 * and its recorder are always of one release, so this layout may change freely.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* With the helper's name after it, as in TRACELIGHT_EXECS_heap, it holds the log's path. */
#define EXEC_LOG_VARIABLE "TRACELIGHT_EXECS_"

#define EXEC_NOTE_COUNT 1024

enum exec_note_kind {
	NOTE_EXEC,
	NOTE_EXEC_FAILED,
	NOTE_HELPER_STARTED,
	NOTE_GAP,
};

/* A gap is a reason why a helper sees nothing of a program, or only a part. */
enum gap {
	GAP_NONE,
	GAP_NO_PRELOAD,
	GAP_NO_VARIABLES,
	GAP_NO_FILES,
	GAP_SHELL,
	GAP_CHILD,
	GAP_OWN_MALLOC,
	GAP_OWN_NEW,
	GAP_GO,
	GAP_OWN_LOCKS,
	GAP_OPENMP_LOCKS,
	GAP_SPIN_LOCKS,
	GAP_JAVA_LOCKS,
	GAP_SHARED_SEMAPHORE,
	GAP_OWN_LIBC,
	GAP_VALGRIND,
	GAP_NO_UNWINDER,
	GAP_NO_TIMER,
	GAP_SANDBOX,
	GAP_SIGNAL_TAKEN,
	GAP_SMALL_SIGNAL_STACK,
	GAP_COUNT,
};

struct exec_note {
	uint64_t order;		/* from the log's counter, since processes may not share a clock */
	uint64_t inode;		/* of the program that the helper started in, or 0 */
	int32_t pid;		/* as the process sees it */
	uint32_t pid_namespace; /* 0 if it cannot tell */
	uint32_t kind, gap;
	char path[480];
};

#define SANDBOX_CALL_LIMIT 512

/*
 * A seccomp filter outlasts an exec, but the new program's helper cannot read it. So it is noted.
 */
struct sandbox_log {
	int32_t recorder_filter_count; /* a process with more is in a sandbox of the command's */
	bool has_any;
	bool is_forbidden[SANDBOX_CALL_LIMIT]; /* by any filter that a helper has seen */
};

struct exec_log {
	uint64_t next_order;
	uint64_t lost;
	struct sandbox_log sandboxes;
	uint32_t states[EXEC_NOTE_COUNT]; /* see inprocess/ring/slots/slots.h */
	struct exec_note notes[EXEC_NOTE_COUNT];
};

/** How many seccomp filters the caller has, or -1 if /proc does not say. */
int seccomp_filter_count(void);

/** What an environment lacks for this helper to work. Its name is such as "heap". */
enum gap environment_gap(char *const *environment, const char *helper);
