/*
 * What the files of `tracelight script` share. Its command line is dtrace's: any number of
 * programs, which are compiled as one script, and perhaps a target process for it to watch.
 */
#pragma once

#include "cli/command.h"
#include "record/dlang/script.h"

/** The option by which a client tells a host what the file of the next -s is called. */
#define SENT_AS "sent-as"

/** One program, as the command line gives it. */
struct script_argument {
	int option; /* s if `text` is a file's path; n, f, m or P if it is the program itself */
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
struct error *script_source_for(const struct script_job *job, const struct script_argument *program,
				struct script_source *out);

struct error *script_run_on_host(const struct script_job *job, int *status);

/* The process of -c or -p. */
struct script_target {
	pid_t pid;
	int pidfd;
	bool is_child, is_held, has_ended;
};

/** Start the command, and hold it just after its exec. */
struct error *target_start(struct script_target *target, const char *const *command);

/** Watch a process that is running already. It is not stopped. */
struct error *target_grab(struct script_target *target, pid_t pid);

/** Let a held command load its libraries, and hold it again at its entry point. */
struct error *target_load_libraries(struct script_target *target);
void target_release(struct script_target *target);

/** Whether it has ended. If so, it is reaped and, unless `is_quiet`, its end is printed. */
bool target_has_ended(struct script_target *target, bool is_quiet);

/** A command that is still there is killed, as by dtrace. */
void script_target_fini(struct script_target *target);
