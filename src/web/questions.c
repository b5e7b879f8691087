#include "base/os/unix_socket.h"
#include "record/remote/prompt.h"
#include "web/routes.h"

#include <poll.h>
#include <sys/socket.h>

#define QUESTION_WAIT_S 2

struct error *questions_open(struct questions *questions)
{
	return prompt_listen(&questions->address, &questions->listener);
}

static void drop(struct questions *questions, size_t index)
{
	struct question *question = &questions->waiting.items[index];
	close(question->fd);
	free(question->text);
	memmove(question, question + 1, (--questions->waiting.count - index) * sizeof(*question));
}

void questions_close(struct questions *questions)
{
	HOLD(&questions->lock);
	if (questions->address && !questions->is_closed)
		close(TAKE_FD(questions->listener));
	questions->is_closed = true;
	while (questions->waiting.count)
		drop(questions, 0);
}

void questions_fini(struct questions *questions)
{
	vector_fini(&questions->waiting);
	free(questions->address);
}

static bool take_new(struct questions *questions)
{
	AUTO_CLOSE int fd = accept4(questions->listener, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = QUESTION_WAIT_S },
		   sizeof(struct timeval));
	AUTO_FINI(wire_parser) parser = { 0 };
	AUTO_FINI(wire_frame) frame = { 0 };
	AUTO(error_free) struct error *err = peer_check(fd) ?: wire_receive(&parser, fd, &frame);
	const char *text = member_text(frame.message, "question");
	if (!err && text)
		vector_push(&questions->waiting,
			    (struct question){ ++questions->last_id, TAKE_FD(fd), xstrdup(text),
					       member_is(frame.message, "kind", PROMPT_NOTICE),
					       member_is(frame.message, "kind", PROMPT_CONFIRM) });
	return true;
}

static void put_waiting(struct request *request, const char *key, bool lists_notices)
{
	json_begin_array(request->json, key);
	vector_foreach(question, &request->workspace->questions.waiting) {
		if (question->is_notice != lists_notices)
			continue;
		json_begin_object(request->json, NULL);
		json_put_uint(request->json, "id", question->id);
		json_put_string(request->json, "text", question->text);
		if (question->is_confirmation)
			json_put_bool(request->json, "confirm", true);
		json_end_object(request->json);
	}
	json_end_array(request->json);
}

struct error *get_questions(struct request *request)
{
	struct questions *questions = &request->workspace->questions;
	HOLD(&questions->lock);
	while (take_new(questions))
		continue;
	// Whoever asked may have given up.
	for (size_t i = questions->waiting.count; i--;)
		if (poll(&(struct pollfd){ questions->waiting.items[i].fd, POLLRDHUP, 0 }, 1, 0) >
		    0)
			drop(questions, i);

	put_waiting(request, "questions", false);
	put_waiting(request, "notices", true);
	return NULL;
}

struct error *post_questions(struct request *request)
{
	struct questions *questions = &request->workspace->questions;
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, "id:n! answer:t", &body));
	HOLD(&questions->lock);
	for (size_t i = 0; i < questions->waiting.count; i++) {
		const struct question *question = &questions->waiting.items[i];
		if (question->id != member_number(body, "id"))
			continue;
		if (member(body, "answer"))
			prompt_answer(question->fd, member_text(body, "answer"));
		drop(questions, i);
		return NULL;
	}
	return request_refuse(request, MHD_HTTP_NOT_FOUND, "that is no longer being asked");
}
