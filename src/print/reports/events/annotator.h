/*
 * The annotator adds to each line of `print` what only the model knows: how long the calls and
 * spans that the event ends took (--durations), and where its code is (--debug-info).
 */
#pragma once

#include "analysis/model/model.h"
#include "base/format/sink.h"

struct annotator_options {
	bool durations;
	bool debug_info; /* needs a model that places every event */
};

struct annotator;

/** Call it before the reader is opened, since it observes the model. */
NEVER_NULL struct annotator *annotator_new(struct model *model,
					   const struct annotator_options *options);
void annotator_free(struct annotator *annotator);
DEFINE_AUTO(annotator_free, struct annotator *)

/** Give the event to the model, and note what it ends. */
void annotator_take(struct annotator *annotator, const struct ctf_event *event);

/* Each adds to the line just written, which is that of the event just taken. */
void annotator_extend_text(struct annotator *annotator, struct sink *sink);
void annotator_extend_json(struct annotator *annotator, struct sink *sink);
