/*
 * Questions from ssh and sudo, where there is no terminal to put them on. ssh runs this program as
 * its SSH_ASKPASS, and that passes each question to the socket that $TRACELIGHT_ASKPASS names. So
 * an answer is only ever in memory and in sockets.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

#define PROMPT_VARIABLE "TRACELIGHT_ASKPASS"

/** Listen on a new address. Each connection brings a frame with `question`, and perhaps `kind`. */
struct error *prompt_listen(char **address, int *listener);

/** Add the `variables` of a child whose questions go to `address`. Adds none if that is NULL. */
void prompt_variables(struct arena *arena, const char *address, string_vector *variables);

/** As ssh names them in $SSH_ASKPASS_PROMPT, which it leaves unset for an ordinary question. */
#define PROMPT_NOTICE "none"	 /* to show until the asker goes, as "touch your key" */
#define PROMPT_CONFIRM "confirm" /* to agree to or not */

/** Ask at `address`, or at the terminal if that is NULL. NULL if no answer comes. */
char *prompt_ask(const char *address, const char *kind, const char *question);

/** Send the answer to whoever asked. False if they have gone. */
bool prompt_answer(int fd, const char *answer);

/** What the askpass program says, on ssh's stderr, when it gets no answer. */
#define PROMPT_UNANSWERED "[tracelight] the question was not answered"

/** Wipe an answer, and free it. */
void secret_free(char *secret);
DEFINE_AUTO(secret_free, char *)
