profile-1ns { }
/* error: 1:1: profile-1ns is faster than the limit of 5000 Hz */
