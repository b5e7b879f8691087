/*
 * A writer whose ring is filling rings its hub's doorbell, which is a futex. `record` sleeps on
 * that. A daemon sleeps in poll(), for many hubs and clients at once, so it has a listener for each
 * hub: a thread that passes the ring on to a descriptor. An idle session then need hardly ever
 * wake.
 */
#pragma once

#include "inprocess/ring/hub.h"

/** This process's descriptor. It is readable from a ring until doorbell_answer(). */
int doorbell_descriptor(void);
void doorbell_answer(void);

/** Also ring each time that there is more to read from `fd`. False if it cannot. */
bool doorbell_watch(int fd);

struct doorbell_listener;

/** NULL if there can be none, and the hub must be polled. */
struct doorbell_listener *doorbell_listen(struct hub *hub);
void doorbell_listener_stop(struct doorbell_listener *listener);
