#include "remote/ssh.h"

#include "base/shell.h"
#include "remote/prompt.h"
#include "remote/wire.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SSH_FAILED 255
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
		arena_printf(arena, "PATH=$PATH:$HOME/.local/bin; exec %s agent", program);
	return arena_printf(arena, "sh -c %s", shell_word(arena, script));
}

static void add_option(string_vector *words, const char *flag, const char *value)
{
	vector_push(words, flag);
	vector_push(words, value);
}

/* ssh keeps the first value of each option, so those in $TRACELIGHT_SSH win over ours. */
static void add_ssh_words(struct arena *arena, const struct host *host,
			  const struct ssh_options *options, string_vector *words)
{
	const char *command = getenv("TRACELIGHT_SSH");
	vector_push(words, "/bin/sh");
	// Ctrl-C is for us to pass on, and ssh leaves alone a signal that it finds ignored.
	add_option(words, "-c",
		   arena_printf(arena, "trap '' INT QUIT HUP; %s \"$@\"",
				command && *command ? command : "exec ssh"));
	add_option(words, "ssh", "-T");
	add_option(words, "-o", "ConnectTimeout=15");
	add_option(words, "-o", "ServerAliveInterval=5");
	add_option(words, "-o", "RemoteCommand=none");
	add_option(words, "-o", "ClearAllForwardings=yes");
	if (options->asks_nothing)
		add_option(words, "-o", "BatchMode=yes");
	if (host->skips_key_check) {
		add_option(words, "-o", "StrictHostKeyChecking=no");
		add_option(words, "-o", "UserKnownHostsFile=/dev/null");
	}
	if (host->user)
		add_option(words, "-l", host->user);
	if (host->port)
		add_option(words, "-p", arena_printf(arena, "%u", host->port));
	add_option(words, "--", host->address);
	vector_push(words, agent_command(arena, host));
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
	AUTO_VECTOR string_vector words = { 0 }, settings = { 0 };
	if (host->address)
		add_ssh_words(arena, host, options, &words);
	else
		add_option(&words, "tracelight", "agent");
	vector_push(&words, NULL);
	prompt_environment(arena, options->prompt_address, &settings);
	vector_push(&settings, NULL);

	int sockets[2] = { -1, -1 }, pipe[2] = { -1, -1 };
	bool is_ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
			pipe2(pipe, O_CLOEXEC) == 0;
	AUTO_CLOSE int ours = sockets[0], theirs = sockets[1], errors = pipe[0], said = pipe[1];
	pid_t pid = is_ready ? fork() : -1;
	if (pid < 0)
		return error_os(errno, "starting ssh");
	if (!pid) {
		dup2(theirs, STDIN_FILENO);
		dup2(theirs, STDOUT_FILENO);
		dup2(said, STDERR_FILENO);
		closefrom(STDERR_FILENO + 1);
		if (!host->address || options->prompt_address)
			setsid();
		execve(host->address ? words.items[0] : "/proc/self/exe", (char **)words.items,
		       (char **)settings.items);
		_exit(NOT_FOUND);
	}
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

static const struct {
	const char *sign, *meaning;
} lasting_faults[] = {
	{ "IDENTIFICATION HAS CHANGED",
	  "its host key has changed, so someone may be in between; if you know why it changed, remove the old one with 'ssh-keygen -R'" },
	{ PROMPT_UNANSWERED, "it was called off" },
	{ "Host key verification failed",
	  "its host key is not known, and was not accepted; connect once from a terminal" },
	{ "Permission denied (", "the login was refused: check the user, and the key or password" },
	{ "Too many authentication failures", "the login was refused" },
	{ "sudo: not found", "it has no sudo" },
	{ "incorrect password attempt", "sudo refused the password" },
	{ "no password was provided", "sudo wants a password, and none was given" },
	{ "sudoers", "sudo does not allow it" },
	{ "is not allowed to", "sudo does not allow it" },
	{ "unknown command 'agent'", "its Tracelight is too old: install " TRACELIGHT_VERSION },
	{ "ssh: not found", "this machine has no ssh: install openssh-client" },
};

/* The last one that has anything in it. */
static char *last_line(const char *said)
{
	const char *end = strchr(said, '\0');
	while (end > said && isspace((unsigned char)end[-1]))
		end--;
	const char *start = end;
	while (start > said && start[-1] != '\n')
		start--;
	return xasprintf("%.*s", (int)MIN(end - start, 300), start);
}

struct error *ssh_explain(const struct host *host, int status, const char *said)
{
	AUTO_FREE char *line = last_line(said);
	AUTO_FREE char *quote = *line ? xasprintf(" (%s)", line) : xstrdup("");
	for (size_t i = 0; i < ARRAY_SIZE(lasting_faults); i++)
		if (strstr(said, lasting_faults[i].sign))
			return error_new(ERROR_FAILED, "%s%s", lasting_faults[i].meaning, quote);
	if (status == NOT_FOUND || status == NOT_RUNNABLE || strstr(said, "command not found"))
		return error_new(
			ERROR_FAILED,
			"%s cannot be run there%s. Install Tracelight " TRACELIGHT_VERSION
			" on it, on the PATH or under ~/.local, or give its path to 'tracelight host add --program'",
			host->program ?: "tracelight", quote);
	if (status == SSH_FAILED || status > 128)
		return error_new(ERROR_OS, "it cannot be reached%s", quote);
	return error_new(
		ERROR_FAILED,
		"no agent answered, and the status was %d%s. Install Tracelight " TRACELIGHT_VERSION
		" on it",
		status, quote);
}
