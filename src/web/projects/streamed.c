#include "web/projects/streamed.h"

#include "web/projects/projects.h"

struct error *project_control(struct link *link, json_object *request, json_object **reply,
			      struct transfer **to_follow)
{
	if (!member_is(request, "verb", "create") || !member(request, "project"))
		return remote_control(link, request, reply, to_follow);
	const char *name = member_text(request, "name");
	if (!name)
		return error_new(ERROR_FAILED, "a session needs a name to have in its project");
	AUTO_FREE char *project = xstrdup(member_text(request, "project")), *place = NULL;
	json_object_object_del(request, "project");
	TRY(project_place(project, name, &place));
	bool is_linked = member(request, "destination");
	if (!is_linked)
		member_set_text(request, "destination", place);

	TRY(remote_control(link, request, reply, to_follow));
	AUTO(error_free)
	struct error *err =
		is_linked && *to_follow
			? project_link(project, name, transfer_state(*to_follow)->folder)
			: NULL;
	if (err && json_object_is_type(member(*reply, "warnings"), json_type_array))
		list_add_text(member(*reply, "warnings"), err->message);
	return NULL;
}
