/*
 * The child process that carries a link on its stdin and stdout: the system's ssh or, for this
 * machine, the agent itself. What it prints on stderr is used to explain a failure to connect.
 */
#pragma once

#include "base/error.h"
#include "record/remote/host.h"

#include <sys/types.h>

/** What our command says first, on a line of stderr. */
#define SSH_LOGGED_IN "[tracelight] logged in"

/** How sudo asks for a password, on a line of stderr. */
#define SUDO_QUESTION "[tracelight] sudo wants a password"

struct ssh_options {
	const char *prompt_address; /* see prompt.h; NULL leaves questions to the terminal */
	bool never_prompts;	    /* fail rather than ask */
};

struct ssh {
	pid_t pid;  /* 0 if there is none */
	int socket; /* its stdin and stdout */
	int errors; /* its stderr */
};

/** Refuses an address or a user that ssh could take for anything else. */
struct error *ssh_check(const struct host *host);

struct error *ssh_start(const struct host *host, const struct ssh_options *options,
			struct ssh *ssh);

/** Give it a moment to exit, then end it. Returns its status, as a shell would. */
int ssh_stop(struct ssh *ssh);

/** Why no agent greeted us, and what to do. ERROR_OS if trying again may help. */
NEVER_NULL struct error *ssh_explain(const struct host *host, int status, const char *said);
