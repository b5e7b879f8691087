/* What /proc shows of a process at one moment, as far as it bears on a helper's reach. */
#pragma once

#include "inprocess/ring/slots/exec_log.h"

#include <sys/types.h>

struct sighting {
	pid_t pid;
	uint64_t born;	/* tells it from a later process with its id; never 0 */
	uint64_t inode; /* of its program; 0 if we may not see that */
	uint64_t cpu_ns;
	bool is_fork;	     /* it has not called exec */
	bool is_of_recorder; /* it runs the same program as we do */
};

/** False if it has ended, or is ending. */
bool sight_process(pid_t pid, struct sighting *sighting);

/** Its path, or failing that its name. The caller frees it. */
char *sighting_program(const struct sighting *sighting);

/** What the environment that it started with lacks. */
enum gap sighting_gap(const struct sighting *sighting, const char *helper);

enum mapped {
	MAPPED,
	NOT_MAPPED,
	MAYBE_MAPPED,
};

/** Of a file whose path has this in it. */
enum mapped sighting_has_mapped(const struct sighting *sighting, const char *part_of_path);
