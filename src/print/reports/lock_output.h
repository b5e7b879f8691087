/* `report locks` */
#pragma once

#include "model/lock_report.h"
#include "output/sink.h"

void lock_report_print(struct sink *sink, const struct lock_report *report);
void lock_report_print_json(struct sink *sink, const struct lock_report *report);
