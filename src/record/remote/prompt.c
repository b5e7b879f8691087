#include "record/remote/prompt.h"

#include "base/os/unix_socket.h"
#include "record/remote/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define ANSWER_LIMIT 1024

struct error *prompt_listen(char **address, int *listener)
{
	AUTO_FREE char *name = xasprintf("tracelight-%08x%08x", arc4random(), arc4random());
	AUTO_CLOSE int fd = unix_listen(unix_address_abstract(name), SOCK_NONBLOCK);
	if (fd < 0)
		return error_os(errno, "listening for ssh's questions");
	*address = TAKE(name);
	*listener = TAKE_FD(fd);
	return NULL;
}

void prompt_variables(struct arena *arena, const char *address, string_vector *variables)
{
	if (!address)
		return;
	vector_push(variables, arena_printf(arena, "SSH_ASKPASS=/proc/%d/exe", getpid()));
	vector_push(variables, "SSH_ASKPASS_REQUIRE=force");
	vector_push(variables, "SSH_ASKPASS_PROMPT"); // unsets it
	vector_push(variables, arena_printf(arena, PROMPT_VARIABLE "=%s", address));
}

static char *ask_at_terminal(const char *question)
{
	// Without one, getpass() would read the input that is meant for the command.
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	char *typed = terminal < 0 ? NULL : getpass(question);
	if (!typed)
		return NULL;
	char *answer = xstrdup(typed);
	explicit_bzero(typed, strlen(typed));
	return answer;
}

char *prompt_ask(const char *address, const char *kind, const char *question)
{
	if (!address)
		return ask_at_terminal(question);
	AUTO_CLOSE int fd = unix_connect(unix_address_abstract(address));
	if (fd < 0)
		return NULL;
	AUTO(error_free) struct error *stranger = peer_check(fd);
	AUTO_JSON json_object *message = json_object_new_object();
	member_set_text(message, "question", question);
	member_set_text(message, "kind", kind);
	if (stranger || !wire_send(fd, message, NULL))
		return NULL;

	AUTO(secret_free) char *answer = xcalloc(1, ANSWER_LIMIT + 1);
	recv(fd, answer, ANSWER_LIMIT, MSG_WAITALL);
	char *end = strchr(answer, '\n');
	if (!end)
		return NULL;
	*end = '\0';
	return TAKE(answer);
}

bool prompt_answer(int fd, const char *answer)
{
	return write_all(fd, answer, strlen(answer)) && write_all(fd, "\n", 1);
}

void secret_free(char *secret)
{
	explicit_bzero(secret, strlen(secret));
	free(secret);
}
