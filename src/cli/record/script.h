/* The parts of `tracelight script`. */
#pragma once

#include "cli/command.h"
#include "record/dlang/script.h"

/** The option by which a client tells a host what the file of the next -s is called. */
#define SENT_AS "sent-as"

struct script_argument {
	int option; /* s for a file; otherwise the text itself, which names probes as -n -f -m or -P
		       does */
	const char *text;
	const char *name; /* of a file, in messages */
};

struct script_job {
	struct arena *arena;
	VECTOR(struct script_argument) programs;
	string_vector arguments, options;
	string_vector command; /* of -c, ending with NULL */
	string_vector preprocessor_words;
	const string_vector *passed_on; /* the options that a host gets as they are */
	const char *output_path, *host, *sent_as;
	pid_t pid;
	bool lists, only_compiles, preprocesses, is_target_only;
};

extern const struct option_row script_options[];

/** `job` starts zeroed. */
struct error *script_job_parse(struct command_line *line, struct script_job *job);
void script_job_fini(struct script_job *job);

/** Read or preprocess a program, into the arena. */
struct error *script_source_for(const struct script_job *command,
				const struct script_argument *program, struct script_source *out);

struct error *script_run_on_host(const struct script_job *command, int *status);

/* The process of -c or -p. */
struct script_target {
	pid_t pid;
	int pidfd;
	bool is_child, is_held, has_ended;
};

/** The command is held just after its exec. */
struct error *target_start(struct script_target *target, const char *const *command);
struct error *target_grab(struct script_target *target, pid_t pid);

/** Let a held command load its libraries, and hold it again at its entry point. */
struct error *target_load_libraries(struct script_target *target);
void target_release(struct script_target *target);

/** Notes and tells, unless `is_quiet`, that it has ended. */
bool target_has_ended(struct script_target *target, bool is_quiet);

/** A command that is still there is killed, as by dtrace. */
void target_end(struct script_target *target);
