/* `mayfly image`: builds, lists and removes images. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

/* Returns only on failure, with the exit status. */
int image_main(int argc, char **argv);

#endif
