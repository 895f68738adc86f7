/* An installation that has nothing in it, for the targets that do not link libmayfly. */
#include <mayfly.h>

/* Stands in for libmayfly's, so that no converter of Parquet is found. */
const char *mayfly_prefix(void)
{
    return "/nonexistent";
}

/* These stand in for libmayfly's too, so that there are no images. */
void mayfly_images_visit(void (*visit)(void *context, const char *image), void *context)
{
    (void)visit, (void)context;
}

bool mayfly_image_languages(const char *image, void (*visit)(void *context, const char *entry), void *context,
                            struct mayfly_error *error)
{
    (void)image, (void)visit, (void)context, (void)error;
    return true;
}
