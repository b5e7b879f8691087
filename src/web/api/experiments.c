/* The routes that list, save and delete experiments. */
#include "web/routes.h"

#include <errno.h>

struct error *get_experiments(struct request *request)
{
	AUTO_JSON json_object *experiments = json_object_new_array();
	AUTO_JSON json_object *problems = json_object_new_array();
	saved_read_all(&saved_experiments, experiments, problems);
	json_put_tree(request->json, "experiments", experiments);
	json_put_tree(request->json, "problems", problems);
	return NULL;
}

struct error *post_experiments(struct request *request)
{
	AUTO_JSON json_object *experiment = NULL;
	TRY(request_body(request, NULL, &experiment));
	TRY(experiment_check(experiment));
	struct error *err =
		saved_write(&saved_experiments, experiment, !request_text(request, "new"));
	if (err && err->os_errno == EEXIST)
		request->status = MHD_HTTP_CONFLICT;
	return err ?: get_experiments(request);
}

struct error *delete_experiments(struct request *request)
{
	const char *name;
	TRY(request_need_text(request, "name", &name));
	TRY(saved_delete(&saved_experiments, name));
	return get_experiments(request);
}
