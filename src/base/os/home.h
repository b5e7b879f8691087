/*
 * The Tracelight home is the folder of a user's state. Sessions of different homes never see each
 * other.
 */
#pragma once

/**
 * $TRACELIGHT_HOME, or else ~/.tracelight. It may not exist yet. Programs find the sessions of the
 * home that the same variable names in their own environment.
 */
const char *tracelight_home(void);

/**
 * The home that holds this folder. Under sudo that is the home of the user who ran it, so that they
 * find the same things with and without it, unless root's own already has such a folder.
 */
const char *home_for(const char *folder);
