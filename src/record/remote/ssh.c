#include "record/remote/ssh.h"

#include "base/format/shell.h"
#include "base/os/child.h"
#include "base/os/program.h"
#include "record/remote/prompt.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SSH_FAILED 255
#define LOGINS_CLOSED 254 /* by /etc/nologin, as while the host boots */
#define NOT_RUNNABLE 126
#define NOT_FOUND 127
#define EXIT_WAIT_MS 300

/* The login shell may be any, and its PATH lacks the folder that users install into. */
static const char *agent_command(struct arena *arena, const struct host *host)
{
	const char *program = host->program ? shell_word(arena, host->program) : "tracelight";
	if (host->uses_sudo)
		program =
			arena_printf(arena, "sudo -S -p \"%s\" -- \"$(command -v %s || echo %s)\"",
				     SUDO_QUESTION, program, program);
	const char *script =
		arena_printf(arena, "echo \"%s\" >&2; PATH=$PATH:$HOME/.local/bin; exec %s agent",
			     SSH_LOGGED_IN, program);
	return arena_printf(arena, "sh -c %s", shell_word(arena, script));
}

/* ssh keeps the first value of each option, so those in $TRACELIGHT_SSH win over ours. */
static void add_ssh_words(struct arena *arena, const struct host *host,
			  const struct ssh_options *options, string_vector *words)
{
	const char *command = getenv("TRACELIGHT_SSH");
	// Ctrl-C is for us to pass on, and ssh leaves alone a signal that it finds ignored.
	strings_add(words, "/bin/sh", "-c",
		    arena_printf(arena, "trap '' INT QUIT HUP; %s \"$@\"",
				 command && *command ? command : "exec ssh"));
	strings_add(words, "ssh", "-T");
	strings_add(words, "-o", "ConnectTimeout=15");
	strings_add(words, "-o", "ServerAliveInterval=5");
	strings_add(words, "-o", "LogLevel=ERROR"); // no banner, but every failure
	strings_add(words, "-o", "RemoteCommand=none");
	strings_add(words, "-o", "ClearAllForwardings=yes");
	if (options->never_prompts)
		strings_add(words, "-o", "BatchMode=yes");
	if (host->skips_key_check) {
		strings_add(words, "-o", "StrictHostKeyChecking=no");
		strings_add(words, "-o", "UserKnownHostsFile=/dev/null");
	}
	if (host->user)
		strings_add(words, "-l", host->user);
	if (host->port)
		strings_add(words, "-p", arena_printf(arena, "%u", host->port));
	strings_add(words, "--", host->address, agent_command(arena, host));
}

/* ssh puts these in a ProxyCommand as they are, and that is run by a shell. */
static struct error *check_word(const char *what, const char *word)
{
	for (const char *at = word; at && *at; at++)
		if (*word == '-' || isspace((unsigned char)*at) || iscntrl((unsigned char)*at) ||
		    strchr("'\"`$;&|<>(){}", *at))
			return error_new(
				ERROR_USAGE,
				"'%s' cannot be %s: it starts with '-', or has a space or a sign that a shell would act on",
				word, what);
	return NULL;
}

struct error *ssh_check(const struct host *host)
{
	return check_word("a host's address", host->address)
		       ?: check_word("a user's name", host->user);
}

struct error *ssh_start(const struct host *host, const struct ssh_options *options, struct ssh *ssh)
{
	TRY(ssh_check(host));
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector words = { 0 }, variables = { 0 };
	if (host->address)
		add_ssh_words(arena, host, options, &words);
	else
		strings_add(&words, "tracelight", "agent");
	vector_push(&words, NULL);
	prompt_variables(arena, options->prompt_address, &variables);
	vector_push(&variables, NULL);

	int sockets[2] = { -1, -1 }, pipe[2] = { -1, -1 };
	bool is_ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
			pipe2(pipe, O_CLOEXEC) == 0;
	AUTO_CLOSE int ours = sockets[0], theirs = sockets[1], errors = pipe[0], said = pipe[1];
	if (!is_ready)
		return error_os(errno, "starting ssh");
	// ssh stays in our session only if it may need our terminal for its questions.
	struct child_options child = {
		.words = words.items,
		.program = host->address ? NULL : program_path(),
		.stdio = (int[]){ theirs, theirs, said },
		.variables = variables.items,
		.group = host->address && !options->prompt_address ? CHILD_SAME_GROUP
								   : CHILD_NEW_SESSION,
	};
	pid_t pid;
	TRY(child_start(&child, &pid));
	fcntl(errors, F_SETFL, O_NONBLOCK);
	*ssh = (struct ssh){ pid, TAKE_FD(ours), TAKE_FD(errors) };
	return NULL;
}

int ssh_stop(struct ssh *ssh)
{
	int status = 0;
	pid_t pid = ssh->pid;
	close(ssh->socket);
	close(ssh->errors);
	*ssh = (struct ssh){ .socket = -1, .errors = -1 };
	// One that a forked process has inherited is no child of that, and gives -1.
	for (int waited_ms = 0; waitpid(pid, &status, WNOHANG) == 0; waited_ms++, usleep(1000))
		if (waited_ms % EXIT_WAIT_MS == EXIT_WAIT_MS - 1) {
			int signal = waited_ms < EXIT_WAIT_MS ? SIGTERM : SIGKILL;
			if (kill(-pid, signal) < 0)
				kill(pid, signal);
		}
	return shell_status(status);
}

struct fault {
	const char *pattern, *meaning;
};

#define HOST_KEY_REFUSED "Host key verification failed."

/* Each is a whole line, and the last thing that ssh has to say. */
static const struct fault login_faults[] = {
	{ HOST_KEY_REFUSED,
	  "its host key is not known, and was not accepted; connect once from a terminal" },
	{ "?(*: )Permission denied (*).",
	  "the login was refused: check the user, and the key or password" },
	{ "Received disconnect from *: Too many authentication failures*",
	  "the login was refused" },
	{ 0 },
};

static const struct fault sudo_faults[] = {
	{ "*sudo: not found*", "it has no sudo" },
	{ "*incorrect password attempt*", "sudo refused the password" },
	{ "*no password was provided*", "sudo wants a password, and none was given" },
	{ "*@(sudoers|is not allowed to)*", "sudo does not allow it" },
	{ 0 },
};

/* What ssh adds after the line that says why, if it went through a jump host or was sent away. */
#define AFTERWORDS                                                              \
	"@(kex_exchange_identification: *|Connection closed by UNKNOWN port *|" \
	"Disconnected from *)"

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static const char *find_meaning(const struct fault *faults, const char *text)
{
	while (faults->pattern && !matches(faults->pattern, text))
		faults++;
	return faults->meaning;
}

/* The last one that has anything in it, and is no afterword unless all are. */
static const char *last_line(struct arena *arena, const char *said)
{
	const char *last = "";
	for (char *rest = arena_strdup(arena, said), *line; (line = strsep(&rest, "\r\n"));)
		if (line[strspn(line, " \t")] && (!*last || !matches(AFTERWORDS, line)))
			last = line;
	return last;
}

/* The status 255 is ssh's own, so nothing that the host printed is asked. */
static const char *explain_login(const char *said, const char *line)
{
	if (strcmp(line, HOST_KEY_REFUSED) == 0 && strstr(said, "IDENTIFICATION HAS CHANGED"))
		return "its host key has changed, so someone may be in between; if you know why it changed, remove the old one with 'ssh-keygen -R'";
	return find_meaning(login_faults, line);
}

static const char *explain_command(const struct host *host, const char *said)
{
	if (strstr(said, "unknown command 'agent'"))
		return "its Tracelight is too old: install " TRACELIGHT_VERSION;
	return host->uses_sudo ? find_meaning(sudo_faults, said) : NULL;
}

struct error *ssh_explain(const struct host *host, int status, const char *said)
{
	if (strstr(said, PROMPT_UNANSWERED))
		return error_new(ERROR_FAILED, "it was called off");

	// A banner or a login script can say anything, but only before our command has begun.
	AUTO(arena_free) struct arena *arena = arena_new();
	const char *mark = strstr(said, SSH_LOGGED_IN);
	said = mark ? mark + strlen(SSH_LOGGED_IN) : said;
	const char *line = last_line(arena, said);
	const char *quote = *line ? arena_printf(arena, " (%.300s)", line) : "";
	const char *meaning = NULL;
	if (status == SSH_FAILED && !mark)
		meaning = explain_login(said, line);
	else if (status == NOT_FOUND && !mark && matches("*ssh: ?(command )not found", line))
		meaning = "this machine has no ssh: install openssh-client";
	else if (status <= 128)
		meaning = explain_command(host, mark ? said : line);
	if (meaning)
		return error_new(ERROR_FAILED, "%s%s", meaning, quote);

	if (status == LOGINS_CLOSED)
		return error_new(ERROR_OS, "it allows no logins for now%s", quote);
	if (status > 128)
		return error_new(ERROR_OS, "it cannot be reached%s", quote);
	if (status == NOT_FOUND || status == NOT_RUNNABLE || matches("*command not found", line))
		return error_new(
			ERROR_FAILED,
			"%s cannot be run there%s. Install Tracelight " TRACELIGHT_VERSION
			" on it, on the PATH or under ~/.local, or give its path to 'tracelight host add --program'",
			host->program ?: "tracelight", quote);
	return error_new(
		ERROR_FAILED,
		"no agent answered, and the status was %d%s. Install Tracelight " TRACELIGHT_VERSION
		" on it",
		status, quote);
}
