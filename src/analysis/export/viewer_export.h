/*
 * Turns a trace into a viewer's items in one pass: calls and spans into slices, context switches
 * into scheduling, and every other event into an instant. An instrument's plots are counters too.
 */
#pragma once

#include "analysis/export/viewer.h"
#include "analysis/reports/report_scope.h"

struct viewer_export;

/** It takes over the viewer. The model must place every event, and outlive the export. */
NEVER_NULL struct viewer_export *viewer_export_new(struct viewer *viewer, struct model *model,
						   const struct report_scope *scope);
void viewer_export_free(struct viewer_export *export);
DEFINE_AUTO(viewer_export_free, struct viewer_export *)

/* The reader's callbacks. */
enum ctf_want viewer_export_meet_class(void *context, const struct ctf_event_class *class);
void viewer_export_notice(void *context, const struct ctf_notice *notice);

/** Give the model each event and finish it. It stops early once `sink` has failed. */
void viewer_export_run(struct viewer_export *export, struct ctf_reader *reader,
		       const struct sink *sink);
