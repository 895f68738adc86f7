/*
 * A terminal's line discipline. It handles editing, echo and signal keys in what is typed, and maps newlines
 * in what is displayed.
 */
#include "ipc/terminal.h"

#include <signal.h>

#define CONTROL(letter) ((letter) ^ 0x40)
#define CELL_ENDS_LINE 0x100
#define CELL_IS_EMPTY 0x200 /* left by the end-of-file key */
#define CHUNK_SIZE 512

void line_start(struct terminal *terminal)
{
    terminal->settings = (struct termios){
        .c_iflag = ICRNL | IXON,
        .c_oflag = OPOST | ONLCR,
        .c_cflag = B38400 | CS8 | CREAD,
        .c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
        .c_cc = {[VINTR] = CONTROL('C'),
                 [VQUIT] = CONTROL('\\'),
                 [VERASE] = CONTROL('?'),
                 [VKILL] = CONTROL('U'),
                 [VEOF] = CONTROL('D'),
                 [VMIN] = 1,
                 [VSTART] = CONTROL('Q'),
                 [VSTOP] = CONTROL('S'),
                 [VSUSP] = CONTROL('Z'),
                 [VREPRINT] = CONTROL('R'),
                 [VDISCARD] = CONTROL('O'),
                 [VWERASE] = CONTROL('W'),
                 [VLNEXT] = CONTROL('V')},
    };
}

static uint16_t *cell(struct terminal *terminal, size_t position)
{
    return &terminal->input[position % TERMINAL_INPUT_CELLS];
}

static bool has(const struct terminal *terminal, tcflag_t local_modes)
{
    return (terminal->settings.c_lflag & local_modes) == local_modes;
}

static bool is_key(const struct terminal *terminal, uint8_t character, int key)
{
    return character && terminal->settings.c_cc[key] == character;
}

void line_configure(struct terminal *terminal, const struct termios *settings)
{
    if ((terminal->settings.c_lflag ^ settings->c_lflag) & ICANON && terminal->start != terminal->end) {
        /* What has been typed becomes one plain run, in which an end of file is a zero byte. */
        for (size_t position = terminal->start; position != terminal->end; position++)
            *cell(terminal, position) &= UINT8_MAX;
        terminal->ready = terminal->end;
        *cell(terminal, terminal->end - 1) |= CELL_ENDS_LINE;
    }
    if (terminal->settings.c_iflag & ~settings->c_iflag & IXON)
        terminal->display_stopped = false;
    terminal->settings = *settings;
}

void line_discard_input(struct terminal *terminal)
{
    terminal->start = terminal->ready = terminal->end;
}

long line_write(struct terminal *terminal, const void *buffer, size_t size)
{
    tcflag_t modes = terminal->settings.c_oflag;
    if (!(modes & OPOST))
        return buffer_append(&terminal->display, buffer, MIN(size, PAGE_SIZE));

    char plain[CHUNK_SIZE], mapped[2 * CHUNK_SIZE];
    size = MIN(size, sizeof plain);
    if (user_copy(plain, buffer, size))
        return -EFAULT;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        if (plain[i] == '\n' && modes & ONLCR)
            mapped[length++] = '\r';
        mapped[length++] = plain[i] == '\r' && modes & OCRNL ? '\n' : plain[i];
    }
    return buffer_append(&terminal->display, mapped, length) < 0 ? -ENOMEM : (long)size;
}

/* What does not fit is dropped, since typing never waits for the display. */
static void show(struct terminal *terminal, const void *text, size_t size)
{
    if (terminal->display.size < TERMINAL_BUFFER_SIZE)
        line_write(terminal, text, size);
}

static bool echoes_with_caret(const struct terminal *terminal, uint8_t character)
{
    return has(terminal, ECHOCTL) && (character < ' ' || character == CONTROL('?')) && character != '\t';
}

static void echo(struct terminal *terminal, uint8_t character)
{
    if (!has(terminal, ECHO))
        return;
    if (echoes_with_caret(terminal, character))
        show(terminal, (char[]){'^', CONTROL(character)}, 2);
    else
        show(terminal, &character, 1);
}

/* The last cell is kept for the end of a line that is too long, whose other characters are lost. */
static void store(struct terminal *terminal, uint16_t value)
{
    if (terminal->end - terminal->start == TERMINAL_INPUT_CELLS - 1 && !(value & CELL_ENDS_LINE))
        return;
    *cell(terminal, terminal->end++) = value;
    if (value & CELL_ENDS_LINE || !has(terminal, ICANON))
        terminal->ready = terminal->end;
}

static bool erase_character(struct terminal *terminal)
{
    if (terminal->end == terminal->ready)
        return false;
    uint8_t erased;
    do
        erased = *cell(terminal, --terminal->end);
    while (terminal->settings.c_iflag & IUTF8 && (erased & 0xc0) == 0x80 && terminal->end != terminal->ready);
    if (has(terminal, ECHO))
        show(terminal, "\b \b\b \b", echoes_with_caret(terminal, erased) ? 6 : 3);
    return true;
}

static void erase_word(struct terminal *terminal)
{
    for (bool in_word = false; terminal->end != terminal->ready; erase_character(terminal)) {
        bool blank = *cell(terminal, terminal->end - 1) <= ' ';
        if (blank && in_word)
            return;
        in_word = !blank;
    }
}

/* Each of the next three functions returns true if the character was a key that it handles. */
static bool handle_editing_key(struct terminal *terminal, uint8_t character)
{
    if (is_key(terminal, character, VERASE)) {
        erase_character(terminal);
    } else if (is_key(terminal, character, VKILL)) {
        while (erase_character(terminal))
            continue;
    } else if (is_key(terminal, character, VWERASE) && has(terminal, IEXTEN)) {
        erase_word(terminal);
    } else if (is_key(terminal, character, VLNEXT) && has(terminal, IEXTEN)) {
        terminal->next_is_literal = true;
        if (has(terminal, ECHO | ECHOCTL))
            show(terminal, "^\b", 2);
    } else if (character == '\n') {
        if (terminal->settings.c_lflag & (ECHO | ECHONL))
            show(terminal, "\n", 1);
        store(terminal, character | CELL_ENDS_LINE);
    } else if (is_key(terminal, character, VEOF)) {
        store(terminal, CELL_ENDS_LINE | CELL_IS_EMPTY);
    } else if (is_key(terminal, character, VEOL) || is_key(terminal, character, VEOL2)) {
        echo(terminal, character);
        store(terminal, character | CELL_ENDS_LINE);
    } else {
        return false;
    }
    return true;
}

static bool handle_signal_key(struct terminal *terminal, uint8_t character)
{
    int signal = is_key(terminal, character, VINTR)   ? SIGINT
                 : is_key(terminal, character, VQUIT) ? SIGQUIT
                 : is_key(terminal, character, VSUSP) ? SIGTSTP
                                                      : 0;
    if (!signal)
        return false;
    if (!has(terminal, NOFLSH))
        line_discard_input(terminal);
    terminal->display_stopped = false;
    echo(terminal, character);
    terminal_signal_foreground(terminal, signal);
    return true;
}

static bool handle_flow_key(struct terminal *terminal, uint8_t character)
{
    if (!is_key(terminal, character, VSTART) && !is_key(terminal, character, VSTOP))
        return false;
    terminal->display_stopped = !is_key(terminal, character, VSTART);
    return true;
}

static void type_character(struct terminal *terminal, uint8_t character)
{
    tcflag_t modes = terminal->settings.c_iflag;
    if (modes & ISTRIP)
        character &= 0x7f;
    if (terminal->next_is_literal) {
        terminal->next_is_literal = false;
        echo(terminal, character);
        store(terminal, character);
        return;
    }
    if ((modes & IXON && handle_flow_key(terminal, character)) ||
        (has(terminal, ISIG) && handle_signal_key(terminal, character)) ||
        (character == '\r' && modes & IGNCR))
        return;

    if (character == '\r' && modes & ICRNL)
        character = '\n';
    else if (character == '\n' && modes & INLCR)
        character = '\r';
    if (has(terminal, ICANON) && handle_editing_key(terminal, character))
        return;
    if (character == '\n' && has(terminal, ECHO))
        show(terminal, "\n", 1);
    else
        echo(terminal, character);
    store(terminal, character);
}

void line_process_typed(struct terminal *terminal)
{
    while (terminal->typed.size) {
        bool full = terminal->end - terminal->start >= TERMINAL_INPUT_CELLS - 1;
        if (full && terminal->ready != terminal->start)
            return;
        uint8_t character;
        buffer_take(&terminal->typed, &character, 1);
        type_character(terminal, character);
    }
}

long line_read(struct terminal *terminal, void *buffer, size_t size)
{
    size_t count = 0;
    while (terminal->start != terminal->ready) {
        uint16_t value = *cell(terminal, terminal->start);
        if (!(value & CELL_IS_EMPTY)) {
            if (count == size)
                break;
            if (user_copy((char *)buffer + count, &(char){value}, 1))
                return count ? (long)count : -EFAULT;
            count++;
        }
        terminal->start++;
        if (value & CELL_ENDS_LINE && has(terminal, ICANON))
            break;
    }
    return count;
}
