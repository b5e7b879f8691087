#include "record/remote/prompt.h"

#include "record/remote/wire.h"
#include "record/sessions/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define ANSWER_LIMIT 1024

/* An abstract one, which leaves no file behind. Each end checks the other's user. */
static struct sockaddr_un socket_address(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	return address;
}

struct error *prompt_listen(char **address, int *listener)
{
	AUTO_FREE char *name = xasprintf("tracelight-%08x%08x", arc4random(), arc4random());
	struct sockaddr_un place = socket_address(name);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || bind(fd, &place, sizeof(place)) < 0 || listen(fd, SOMAXCONN) < 0)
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
	struct sockaddr_un place = socket_address(address);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, &place, sizeof(place)) < 0)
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
