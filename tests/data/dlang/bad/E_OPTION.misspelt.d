#pragma D option quite
/* error: 1:1: the option 'quite' is not supported; near names: quiet */
