/* The images that a server's clients have had it build or pull. They serve templates, and nothing else. */
#ifndef COMMON_TEMPLATE_IMAGES_H
#define COMMON_TEMPLATE_IMAGES_H

#include <stdbool.h>
#include <string.h>

/* As in images/tool/mayfly_image/store.py. */
#define TEMPLATE_IMAGE_PREFIX "_template."

static inline bool image_is_of_a_template(const char *image)
{
    return strncmp(image, TEMPLATE_IMAGE_PREFIX, strlen(TEMPLATE_IMAGE_PREFIX)) == 0;
}

#endif
