/*
 * Some code finds the C library's functions ahead of ours: a library that was opened with
 * RTLD_DEEPBIND, and whoever asks dlsym for the C library's own. If such code freed a block unseen,
 * that would be a false leak. So the C library's symbols themselves are pointed at our wrappers.
 */
#pragma once

/** After helper_find_next(), and before the program opens any library. */
void redirect_libc_symbols(void);
