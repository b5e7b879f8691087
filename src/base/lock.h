/* Locking by scope: `HOLD(&mutex);` keeps the mutex locked to the end of the block. */
#pragma once

#include <pthread.h>

static inline void auto_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define HOLD(mutex)                                                            \
	__attribute__((cleanup(auto_unlock), unused)) pthread_mutex_t *held_ = \
		(pthread_mutex_lock(mutex), (mutex))
