/* What a target is chosen from: files, processes, and the classes of a JAR. */
#include "project/jar.h"
#include "remote/listings.h"
#include "web/routes.h"

struct error *get_files(struct request *request)
{
	AUTO_JSON json_object *folder = json_object_new_object();
	TRY(folder_describe(request_text(request, "path") ?: ".", folder));
	out_members(request->out, folder);
	return NULL;
}

struct error *get_processes(struct request *request)
{
	AUTO_JSON json_object *processes = json_object_new_object();
	TRY(processes_describe(processes));
	out_members(request->out, processes);
	return NULL;
}

struct error *get_jar(struct request *request)
{
	AUTO_VECTOR string_vector classes = { 0 };
	const char *path, *main_class;
	TRY(request_need_text(request, "path", &path));
	TRY(jar_list_main_classes(request->arena, path, &classes, &main_class));
	out_text_if_any(request->out, "main_class", main_class);
	out_texts(request->out, "classes", &classes);
	return NULL;
}
