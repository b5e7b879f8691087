fbt::vfs_read:entry { }
/* error: 1:1: the fbt provider is not supported */
