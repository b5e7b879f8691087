typedef int big[100000000];
/* error: 1:16: this array is too large */
