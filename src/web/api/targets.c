/* The routes from which an experiment's target is chosen: files, processes and a JAR's classes. */
#include "record/remote/agent/listings.h"
#include "web/experiments/jar.h"
#include "web/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define FETCHED_JAR_LIMIT_MIB 256

struct error *get_files(struct request *request)
{
	AUTO_JSON json_object *folder = json_object_new_object();
	TRY(folder_describe(request_text(request, "path") ?: ".", folder));
	json_put_tree_members(request->json, folder);
	return NULL;
}

struct error *get_processes(struct request *request)
{
	AUTO_JSON json_object *processes = json_object_new_object();
	TRY(processes_describe(processes));
	json_put_tree_members(request->json, processes);
	return NULL;
}

/* An agent may be the small build, which cannot read a JAR, so the file comes here. */
static struct error *fetch_jar(struct request *request, const char *host, const char *path,
			       int copy)
{
	AUTO(connection_release) struct connection *connection = NULL;
	TRY(request_connection(request, host, &connection));
	for (uint64_t offset = 0; !request_is_abandoned(request);) {
		AUTO_JSON json_object *message = request_for("read");
		AUTO_FINI(wire_frame) part = { 0 };
		member_set_text(message, "path", path);
		member_set_number(message, "offset", offset);
		TRY(link_ask(connection->link, message, NULL, &part));
		if (!part.payload.length)
			return NULL;
		offset += part.payload.length;
		if (MAX(offset, member_number(part.message, "size")) > FETCHED_JAR_LIMIT_MIB << 20)
			return error_new(ERROR_FAILED, "%s is over %d MiB, so type its main class",
					 path, FETCHED_JAR_LIMIT_MIB);
		if (!write_all(copy, part.payload.bytes, part.payload.length))
			return error_os(errno, "copying %s", path);
	}
	return error_new(ERROR_FAILED, "nobody waits for the classes");
}

struct error *get_jar(struct request *request)
{
	AUTO_VECTOR string_vector classes = { 0 };
	const char *path, *main_class, *host = request_text(request, "host");
	TRY(request_need_text(request, "path", &path));
	AUTO_CLOSE int fd = host ? memfd_create("jar", MFD_CLOEXEC)
				 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "opening %s", path);
	if (host)
		TRY(fetch_jar(request, host, path, fd));
	TRY(jar_list_main_classes(request->arena, TAKE_FD(fd), path, &classes, &main_class));
	json_put_string_if_any(request->json, "main_class", main_class);
	json_put_strings(request->json, "classes", &classes);
	return NULL;
}
