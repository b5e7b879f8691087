#define N 1
/* error: 1:1: #define needs the C preprocessor: use -C */
