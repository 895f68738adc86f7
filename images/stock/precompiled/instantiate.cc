/*
 * A plugin that gives GCC `#pragma instantiate`, to end a header that is being precompiled. GCC would leave
 * the templates that the header's own functions use to the end of each program that includes it, where they
 * take two thirds of the time. The plugin is not needed to use the precompiled header.
 */
struct cpp_reader;
extern int at_eof;
void instantiate_pending_templates(int retries);
void c_register_pragma(const char *space, const char *name, void (*handle)(cpp_reader *));

extern "C" {
int plugin_is_GPL_compatible;
int get_named_event_id(const char *name, int adds);
void register_callback(const char *plugin, int event, void (*call)(void *, void *), void *context);
}

static void instantiate(cpp_reader *)
{
    at_eof = 1; /* so that each function gets the linkage that it would get at a program's end */
    instantiate_pending_templates(0);
}

static void add_pragma(void *, void *)
{
    c_register_pragma(nullptr, "instantiate", instantiate);
}

extern "C" int plugin_init(void *, void *)
{
    register_callback("instantiate", get_named_event_id("PLUGIN_PRAGMAS", 0), add_pragma, nullptr);
    return 0;
}
