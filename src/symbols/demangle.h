/* Turns the symbols of C++ functions back into the names that their source code has. */
#pragma once

/** The C++ name that a symbol stands for, to be freed; NULL if it is no such symbol. */
char *demangle(const char *symbol);

/** The same without its parameters. */
char *demangle_name(const char *symbol);
