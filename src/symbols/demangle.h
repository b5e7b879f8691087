#pragma once

/** The C++ name that a symbol stands for, to be freed; NULL if it is no such symbol. */
char *demangle(const char *symbol);
