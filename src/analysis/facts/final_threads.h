/*
 * Only later events may show a thread's ids, and whether it is a bystander. A stored fact has its
 * thread as it was known at the time, and this corrects it by what was known at the thread's end.
 */
#pragma once

#include "analysis/facts/trace_set.h"
#include "analysis/model/threads/thread_record.h"

struct final_threads;

/** Fails if the table of threads can be neither found nor stored. */
struct error *final_threads_read(struct trace_set *set, struct final_threads **out);
void final_threads_free(struct final_threads *threads);
DEFINE_AUTO(final_threads_free, struct final_threads *)

/** The name stays as it was at the time. Any thread may call it. */
void final_threads_correct(const struct final_threads *threads, struct thread_record *record);
