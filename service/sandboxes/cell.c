/*
 * Runs a cell and holds it to its limits. A cell is stopped by SIGINT, which keeps the context's variables;
 * one that will not stop loses its interpreter. The guest is not trusted to do either, so no wait here is
 * endless.
 */
#include "service/sandboxes/cell.h"

#include "common/fields.h"
#include "common/result.h"
#include "service/runtime/settings.h"
#include "service/runtime/work.h"
#include "service/sandboxes/call.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define MEASURE_MIN_S 0.02 /* between two looks at a cell's usage */
#define GATHER_S 0.002     /* output is held this long, so that one print is one piece */
#define EXTRA_SHARE 0.25   /* of the limit on output, for the forms of a result that a program can read */

enum {
    GATHER_BYTES_MAX = 65536
};

/* How long a cell has to stop after each SIGINT. One that comes before the cell has started is ignored. */
static const double interrupt_waits_s[] = {0.25, 0.75, 1, 3};
#define INTERRUPTS (sizeof interrupt_waits_s / sizeof *interrupt_waits_s)

struct run {
    struct call call; /* first, so that on_event finds the rest */
    struct cell *cell;
    uint32_t process;  /* 0 until the cell is sent */
    double patience_s; /* for an earlier cell that has no client */
    bool is_python;
    uint64_t usage_ticket;
    struct mayfly_usage before; /* the sandbox's, when the cell reached it */
    bool ended;
    bool interpreter_lost;
    struct mayfly_event loss; /* the EXITED or SPAWNED event that said so; only its numbers may be read */
    uint64_t output_bytes;
    bool output_exceeded;
    struct buffer held[MAYFLY_STDERR + 1];
    enum mayfly_stream held_stream;
    double release_s; /* when what is held must go; 0 if nothing need */
};

static void set_text(struct buffer *text, struct mayfly_bytes bytes)
{
    buffer_truncate(text, 0);
    buffer_append(text, bytes.data, bytes.size);
}

static void release_output(struct run *run, enum mayfly_stream stream, bool all)
{
    struct buffer *held = &run->held[stream];
    size_t size = all ? held->size : utf8_whole_size(buffer_bytes(held));
    if (size) {
        run->cell->on_output(run->cell, stream, (struct mayfly_bytes){held->data, size});
        buffer_consume(held, size);
    }
    run->release_s = 0;
}

/* How many of `size` more bytes fit the limit on output. */
static size_t charge_output(struct run *run, size_t size)
{
    uint64_t room = run->call.sandbox->limits.max_output_bytes - run->output_bytes;
    if (size > room) {
        size = room;
        run->output_exceeded = true;
        fiber_wake(run->call.fiber);
    }
    run->output_bytes += size;
    return size;
}

static void take_output(struct run *run, enum mayfly_stream stream, struct mayfly_bytes bytes)
{
    if (stream != run->held_stream)
        release_output(run, run->held_stream, false);
    run->held_stream = stream;
    buffer_append(&run->held[stream], bytes.data, charge_output(run, bytes.size));
    if (run->held[stream].size >= GATHER_BYTES_MAX) {
        release_output(run, stream, false);
    } else if (!run->release_s) {
        run->release_s = clock_now_s() + GATHER_S;
        fiber_wake(run->call.fiber);
    }
}

/* A message that may be large enough to be read on a thread. */
struct reading {
    struct cell *cell;
    const struct mayfly_message *message;
    yyjson_doc *rich;
};

static void read_exception(void *argument)
{
    const struct reading *reading = argument;
    set_text(&reading->cell->name, reading->message->fields[1]);
    set_text(&reading->cell->value, reading->message->fields[2]);
    set_text(&reading->cell->traceback, reading->message->fields[3]);
}

static void read_rich(void *argument)
{
    struct reading *reading = argument;
    reading->rich = result_parse_rich(reading->message);
}

static void free_rich(void *argument)
{
    yyjson_doc_free(((struct reading *)argument)->rich);
}

static void take_message(struct run *run, const struct mayfly_message *message)
{
    struct cell *cell = run->cell;
    const struct mayfly_bytes *fields = message->fields;
    struct reading reading = {.cell = cell, .message = message};
    if (mayfly_message_is(message, "done")) {
        run->ended = true;
    } else if (mayfly_message_is(message, "exception") && message->count >= 4) {
        work_run_if_large(fields[1].size + fields[2].size + fields[3].size, read_exception, &reading);
        cell->status = mayfly_exit_status(&(struct mayfly_event){.exit_code = 1}, fields[1]);
    } else if (mayfly_message_is(message, "result") && message->count >= 3) {
        bool fits = charge_output(run, fields[1].size) == fields[1].size;
        if (fits)
            work_run_if_large(fields[1].size, read_rich, &reading);
        if (fits && !reading.rich)
            take_output(run, MAYFLY_STDERR,
                        bytes_of_string("A result was left out: its JSON cannot be read\n"));
        release_output(run, run->held_stream, false);
        if (!reading.rich)
            return;
        cell->on_result(cell, reading.rich, bytes_equal_string(fields[2], "main"));
        work_run_if_large(fields[1].size, free_rich, &reading);
    }
}

static void on_event(struct call *call, const struct mayfly_event *event)
{
    struct run *run = (struct run *)call;
    if (event->type == MAYFLY_EVENT_USAGE && call->sandbox->usage_answered + 1 == run->usage_ticket)
        run->before = event->usage;
    if (!run->process || run->ended || event->process != run->process)
        return;
    if (event->type == MAYFLY_EVENT_OUTPUT &&
        (event->stream == MAYFLY_STDOUT || event->stream == MAYFLY_STDERR)) {
        take_output(run, event->stream, event->bytes);
    } else if (event->type == MAYFLY_EVENT_MESSAGE) {
        take_message(run, &event->message);
    } else if (event->type == MAYFLY_EVENT_EXITED ||
               (event->type == MAYFLY_EVENT_SPAWNED && event->error_number)) {
        run->ended = run->interpreter_lost = true;
        run->loss = *event;
        /* The kernel in a sandbox that an earlier version saved keeps the flag set from cell to cell. */
        run->loss.out_of_memory = event->out_of_memory && event->signal == SIGKILL;
    }
    if (run->ended)
        fiber_wake(call->fiber);
}

/* Gives the cell an exception of the server's own. A traceback that it has already shows where it was. */
__attribute__((format(printf, 4, 5))) static void conclude(struct cell *cell, int status, const char *name,
                                                           const char *format, ...)
{
    cell->status = status;
    set_text(&cell->name, bytes_of_string(name));
    buffer_truncate(&cell->value, 0);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&cell->value, format, arguments);
    va_end(arguments);
    buffer_printf(&cell->traceback, "%s: %s\n", name, cell->value.data);
}

static bool is_still_running(struct run *run, uint32_t process)
{
    struct context *context = run->call.cut ? NULL : context_find(run->call.sandbox, run->call.context_id);
    return context && context->process == process && context->busy;
}

/* Stops what the context is running. False if that cost it its interpreter. */
static bool interrupt(struct run *run, uint32_t process)
{
    struct sandbox *sandbox = run->call.sandbox;
    struct mayfly_error ignored;
    for (size_t sent = 0;; sent++) {
        struct mayfly_vm *vm = call_vm(&run->call, &ignored);
        if (!vm || !is_still_running(run, process))
            return !run->interpreter_lost;
        mayfly_vm_signal(vm, process, sent < INTERRUPTS ? SIGINT : SIGKILL, true);
        if (sent == INTERRUPTS) {
            struct context *context = context_find(sandbox, run->call.context_id);
            context->process = 0;
            context->busy = false;
            return false;
        }
        double deadline_s = clock_now_s() + interrupt_waits_s[sent];
        while (is_still_running(run, process) && fiber_wait(&sandbox->changed, deadline_s))
            continue;
    }
}

static bool is_first_in_line(const struct call *call)
{
    const struct call *other = TAILQ_FIRST(&call->sandbox->calls);
    while (other != call && (!other->context_id || strcmp(other->context_id, call->context_id) != 0))
        other = TAILQ_NEXT(other, link);
    return other == call;
}

/* Waits until the context is idle and this cell is next. It returns straight after a call_vm. */
static struct context *await_context(struct run *run, struct mayfly_error *error)
{
    struct call *call = &run->call;
    while (!call->cut && !is_first_in_line(call))
        if (!call_sleep(call, FIBER_NEVER, error))
            return NULL;

    /*
     * A cell that was running when the sandbox was saved goes on after the resume, with no client. It may run
     * for as long as this cell's usual limit, and is then interrupted.
     */
    double deadline_s = clock_now_s() + run->patience_s;
    while (call_vm(call, error)) {
        struct context *context = context_find(call->sandbox, call->context_id);
        if (!context) {
            mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the context was removed");
            break;
        }
        if (!context->busy)
            return context;
        if (clock_now_s() >= deadline_s)
            interrupt(run, context->process);
        else if (!call_sleep(call, deadline_s, error))
            break;
    }
    return NULL;
}

struct sending {
    struct mayfly_vm *vm;
    uint32_t process;
    struct mayfly_message message;
};

static void submit_message(void *argument)
{
    const struct sending *sending = argument;
    mayfly_vm_send(sending->vm, sending->process, sending->message);
}

static bool send_cell(struct run *run, struct context *context, struct mayfly_error *error)
{
    struct sandbox *sandbox = run->call.sandbox;
    struct cell *cell = run->cell;
    if (!context->process && !context_spawn(sandbox, context, error))
        return false;
    SCOPED(buffer_free) struct buffer options = {0};
    buffer_append_byte(&options, '{');
    member_bool(&options, "reseed", context->needs_seed);
    if (context->needs_environment && strcmp(sandbox->environment, "{}") != 0)
        member_json(&options, "lasting_env", sandbox->environment);
    if (cell->environment)
        member_value(&options, "env", cell->environment);
    if (cell->wants_structure)
        member_number(&options, "extra_bytes", floor(sandbox->limits.max_output_bytes * EXTRA_SHARE));
    buffer_append_byte(&options, '}');

    run->is_python = strcmp(context->language, DEFAULT_LANGUAGE) == 0;
    struct mayfly_bytes fields[] = {bytes_of_string(run->is_python ? "cell" : "languages"), cell->code,
                                    buffer_bytes(&options), bytes_of_string(context->language)};
    /* The two travel together, so that the cell is charged for no delay between them. */
    run->usage_ticket = call_ask_usage(&run->call);
    call_submit(&run->call, cell->code.size + options.size, submit_message,
                &(struct sending){sandbox->vm, context->process, {fields, run->is_python ? 3 : 4}});
    run->process = context->process;
    context->busy = true;
    context->needs_seed = context->needs_environment = false;
    context->cell_count += !cell->is_uncounted;
    if (cell->on_started)
        cell->on_started(cell, context->cell_count);
    return true;
}

static void update_usage(struct run *run)
{
    const struct mayfly_usage *now = &run->call.sandbox->usage, *before = &run->before;
    if (!run->call.cut)
        run->cell->usage = (struct mayfly_usage){now->cpu_ms - before->cpu_ms, now->wall_ms - before->wall_ms,
                                                 now->memory_kib};
}

/* Waits for the cell's end. Returns MAYFLY_OK, or the status for which it must be stopped. */
static int supervise(struct run *run)
{
    struct cell *cell = run->cell;
    struct mayfly_error error;
    double measure_s = clock_now_s() + fmin(cell->timeout_s, cell->wall_timeout_s);
    while (!run->ended && !run->output_exceeded) {
        if (run->release_s && clock_now_s() >= run->release_s)
            release_output(run, run->held_stream, false);
        if (clock_now_s() >= measure_s) {
            if (!call_measure(&run->call, &error))
                return EXECUTION_CANCELLED;
            update_usage(run);
            double cpu_left_s = cell->timeout_s - cell->usage.cpu_ms / 1000;
            double wall_left_s = cell->wall_timeout_s - cell->usage.wall_ms / 1000;
            double left_s = cpu_left_s < wall_left_s ? cpu_left_s : wall_left_s;
            if (left_s <= 0 && !run->ended)
                return MAYFLY_TIMEOUT;
            measure_s = clock_now_s() + (left_s > MEASURE_MIN_S ? left_s : MEASURE_MIN_S);
            continue;
        }
        if (!call_sleep(&run->call, run->release_s && run->release_s < measure_s ? run->release_s : measure_s,
                        &error))
            return run->ended ? MAYFLY_OK : EXECUTION_CANCELLED;
    }
    return run->output_exceeded ? MAYFLY_OUTPUT_LIMIT : MAYFLY_OK;
}

static void explain_lost_interpreter(struct run *run)
{
    struct cell *cell = run->cell;
    const struct mayfly_event *loss = &run->loss;
    enum mayfly_status status = mayfly_exit_status(loss, bytes_of_string(""));
    if (status == MAYFLY_OK) /* the cell did not reach its end */
        status = MAYFLY_ERROR;
    if (loss->type == MAYFLY_EVENT_SPAWNED)
        conclude(cell, status, "InterpreterExited", "the interpreter could not start: %s",
                 strerror(loss->error_number));
    else if (!run->is_python && bytes_equal_string(buffer_bytes(&cell->name), "ModuleNotFoundError"))
        conclude(cell, status, "LanguageMissing",
                 "this sandbox was started by an earlier Mayfly, whose cells can only be Python");
    else if (status == MAYFLY_MEMORY_LIMIT)
        conclude(
            cell, status, "MemoryError",
            "the sandbox passed its limit of %u MiB and the interpreter was killed; its variables are lost",
            run->call.sandbox->limits.memory_mib);
    else
        conclude(cell, status, "InterpreterExited", "the interpreter %s %d; its variables are lost",
                 loss->signal ? "was killed by signal" : "exited with status",
                 loss->signal ?: loss->exit_code);
}

static void stop_and_explain(struct run *run, int status)
{
    struct cell *cell = run->cell;
    bool was_cpu = cell->usage.cpu_ms >= cell->timeout_s * 1000;
    bool kept = run->ended ? !run->interpreter_lost : interrupt(run, run->process);
    calls_await_return(run->call.sandbox); /* a thread may be writing the cell's exception */
    const char *aftermath = kept ? "" : "; it would not stop, so its interpreter's variables are lost";
    if (run->call.cut && !run->ended)
        conclude(cell, run->call.cut_status, "SandboxStopped", "%s", run->call.cut_error.message);
    else if (status == MAYFLY_TIMEOUT)
        conclude(cell, status, "TimeoutError", "the cell passed its limit of %g s of %s time%s",
                 was_cpu ? cell->timeout_s : cell->wall_timeout_s, was_cpu ? "CPU" : "wall", aftermath);
    else if (status == MAYFLY_OUTPUT_LIMIT)
        conclude(cell, status, "OutputLimitError",
                 "the cell passed its limit of %" PRIu64 " bytes of output%s",
                 run->call.sandbox->limits.max_output_bytes, aftermath);
    else
        conclude(cell, status, "Cancelled", "the cell was cancelled%s", aftermath);
}

static void run_accepted(struct run *run)
{
    struct call *call = &run->call;
    struct mayfly_error error;
    struct context *context = await_context(run, &error);
    if (!context || !send_cell(run, context, &error)) {
        conclude(run->cell, call->cut ? call->cut_status : execution_status_of(&error),
                 call->cut ? "SandboxStopped" : "NotStarted", "%s", error.message);
        return;
    }

    int status = supervise(run);
    if (status != MAYFLY_OK)
        stop_and_explain(run, status);
    else if (run->interpreter_lost)
        explain_lost_interpreter(run);
    run->ended = true;
    release_output(run, MAYFLY_STDOUT, true);
    release_output(run, MAYFLY_STDERR, true);
    call_measure(call, &error);
    update_usage(run);
}

static void choose_limits(struct run *run)
{
    struct cell *cell = run->cell;
    const struct sandbox *sandbox = run->call.sandbox;
    const struct mayfly_limits *operators = &settings.defaults.limits;
    bool is_chosen = cell->timeout_s || cell->wall_timeout_s || !sandbox->has_usual_time ||
                     operators->timeout_s || operators->wall_timeout_s;
    struct mayfly_limits asked = {.timeout_s = cell->timeout_s};
    struct mayfly_limits usual = asked.timeout_s ? mayfly_limits_complete(asked) : sandbox->limits;
    run->patience_s = cell->wall_timeout_s ?: usual.wall_timeout_s;
    if (cell->is_patient && !is_chosen)
        usual = mayfly_limits_complete((struct mayfly_limits){.timeout_s = settings.max_timeout_s});
    cell->timeout_s = usual.timeout_s;
    cell->wall_timeout_s = cell->wall_timeout_s ?: usual.wall_timeout_s;
}

bool cell_run(struct cell *cell, struct sandbox *sandbox, const struct caller *caller,
              struct mayfly_error *error)
{
    const char *context_id = cell->context_id ? cell->context_id : DEFAULT_CONTEXT;
    struct run run = {
        .call = {.on_event = on_event, .context_id = context_id}, .cell = cell, .held_stream = MAYFLY_STDOUT};
    if (!call_begin(&run.call, sandbox, error))
        return false;
    if (!context_find(sandbox, context_id)) {
        call_end(&run.call);
        return mayfly_fail(error, MAYFLY_ERROR_NOT_FOUND, "the sandbox has no context %s", context_id);
    }
    choose_limits(&run);
    if (cell->on_accepted)
        cell->on_accepted(cell);

    struct execution execution;
    execution_begin(&execution, caller,
                    (struct execution_subject){EXECUTION_CELL, sandbox->image, cell->code, sandbox->id,
                                               sandbox->metadata});
    run_accepted(&run);
    execution_end(&execution, cell->status, &cell->usage, run.call.cut ? NULL : sandbox->egress);
    call_end(&run.call);
    buffer_free(&run.held[MAYFLY_STDOUT]);
    buffer_free(&run.held[MAYFLY_STDERR]);
    return true;
}

void cell_free(struct cell *cell)
{
    buffer_free(&cell->name);
    buffer_free(&cell->value);
    buffer_free(&cell->traceback);
}
