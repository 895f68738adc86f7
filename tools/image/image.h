/* `mayfly image`: builds, lists and removes images. */
#ifndef IMAGE_H
#define IMAGE_H

/* Returns only on failure, with the exit status. */
int image_main(int argc, char **argv);

#endif
