/* The player's window: its clock, its keys, and reloading the files that it watches. */
#include "media/names.h"
#include "media/reel.h"

#include <SDL.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

static const double poll_seconds = 0.015; /* between looks at the keys */
static const double watch_seconds = 0.2;  /* between looks at the watched files */
static const double most_lateness = 0.25; /* beyond this the clock gives way, so a slow chain plays slowly */

typedef struct player {
    const char *path;
    const pxf_player_options *options;
    pxf_reel reel;
    SDL_Window *window;
    SDL_GLContext gl;
    pxf_screen *screen;
    bool paused, quit;
    bool due;     /* the reel's frame is on the screen's layers, and waits for its time */
    double epoch; /* the clock's reading when the file's time is 0 */
    double wipe;
    uint64_t watched; /* a digest of the watched files' states */
    double next_watch;
    char error[200]; /* why the last reload failed */
    char title[400];
} player;

static double now(void)
{
    return (double)SDL_GetPerformanceCounter() / (double)SDL_GetPerformanceFrequency();
}

static const pxf_media_info *info(const player *it)
{
    return pxf_reader_info(it->reel.feed.readers[0]);
}

static void draw(player *it)
{
    int width, height;
    SDL_GL_GetDrawableSize(it->window, &width, &height);
    pxf_screen_draw(it->screen, width, height, info(it)->pixel_aspect, it->wipe);
    SDL_GL_SwapWindow(it->window);
    it->due = false;

    char time[48] = "", title[sizeof it->title];
    if (info(it)->kind != PXF_MEDIA_STILL)
        snprintf(time, sizeof time, it->paused ? "  %.3f s, paused" : "  %.0f s",
                 it->paused ? it->reel.before.time : floor(it->reel.before.time));
    snprintf(title, sizeof title, "%.100s%s%s%s - pixfuse", pxf_name_base(it->path), time,
             *it->error ? "  " : "", it->error);
    if (strcmp(title, it->title) != 0)
        SDL_SetWindowTitle(it->window, memcpy(it->title, title, sizeof title));
}

static pxf_status show(player *it, pxf_reel *reel)
{
    PXF_TRY(pxf_reel_show(reel, it->screen, PXF_LAYER_AFTER));
    it->due = true;
    return it->wipe > 0 ? pxf_reel_show(reel, it->screen, PXF_LAYER_BEFORE) : PXF_OK;
}

static pxf_status advance(player *it)
{
    PXF_TRY(pxf_reel_advance(&it->reel));
    return show(it, &it->reel);
}

static void restart_clock(player *it)
{
    it->epoch = now() - it->reel.before.time;
}

/* Past the end, or in a pipe, it stays where it is. */
static pxf_status seek(player *it, double seconds)
{
    double current = it->reel.before.time;
    pxf_status status =
        info(it)->kind == PXF_MEDIA_STILL ? PXF_ERROR_UNSUPPORTED : pxf_reel_seek(&it->reel, seconds);
    if (status == PXF_ERROR_UNSUPPORTED)
        return PXF_AGAIN;
    if (status == PXF_OK)
        status = advance(it);
    if (status == PXF_END) {
        PXF_TRY(pxf_reel_seek(&it->reel, current));
        status = advance(it);
    }
    restart_clock(it);
    return status;
}

/* Frames may be of any length, so it looks ever further back. */
static pxf_status step_back(player *it)
{
    double current = it->reel.before.time, reach = 1.5 * it->reel.before.duration;
    for (; it->reel.before.time >= current && reach < 4 * (current + 1); reach *= 2)
        PXF_TRY(seek(it, current - reach));
    return PXF_OK;
}

static pxf_status set_wipe(player *it, double wipe)
{
    bool begins = wipe > 0 && it->wipe <= 0;
    it->wipe = wipe;
    if (begins)
        PXF_TRY(pxf_reel_show(&it->reel, it->screen, PXF_LAYER_BEFORE));
    draw(it);
    return PXF_OK;
}

static pxf_status press(player *it, SDL_Keycode key)
{
    double time = it->reel.before.time;
    switch (key) {
    case SDLK_q:
    case SDLK_ESCAPE:
        it->quit = true;
        return PXF_OK;
    case SDLK_SPACE:
        it->paused = !it->paused;
        restart_clock(it);
        draw(it);
        return PXF_OK;
    case SDLK_PERIOD: {
        bool is_next = it->due && !it->paused; /* when paused, it is where an earlier key has led */
        it->paused = true;
        return is_next ? PXF_OK : advance(it);
    }
    case SDLK_COMMA:
        it->paused = true;
        return step_back(it);
    case SDLK_LEFT:
    case SDLK_RIGHT:
        return seek(it, time + (key == SDLK_LEFT ? -5 : 5));
    case SDLK_DOWN:
    case SDLK_UP:
        return seek(it, time + (key == SDLK_DOWN ? -60 : 60));
    case SDLK_HOME:
        return seek(it, 0);
    case SDLK_w:
        return set_wipe(it, it->wipe > 0 ? 0 : 0.5);
    case SDLK_f:
        SDL_SetWindowFullscreen(it->window, ~SDL_GetWindowFlags(it->window) & SDL_WINDOW_FULLSCREEN_DESKTOP);
        return PXF_OK;
    default:
        return PXF_OK;
    }
}

static pxf_status handle(player *it, const SDL_Event *event)
{
    if (event->type == SDL_KEYDOWN) {
        SDL_Keycode key = event->key.keysym.sym;
        bool toggles = key == SDLK_SPACE || key == SDLK_w || key == SDLK_f;
        return toggles && event->key.repeat ? PXF_OK : press(it, key);
    }
    if (event->type == SDL_MOUSEMOTION && event->motion.state & SDL_BUTTON_LMASK) {
        int width;
        SDL_GetWindowSize(it->window, &width, NULL);
        return set_wipe(it, (double)event->motion.x / width);
    }
    if (event->type == SDL_WINDOWEVENT && !it->due)
        draw(it);
    it->quit |= event->type == SDL_QUIT;
    return PXF_OK;
}

/* ---- Reloading ---- */

static uint64_t watched_state(const pxf_player_options *options)
{
    uint64_t digest = 0;
    for (int i = 0; i < options->watch_count; i++) {
        struct stat file;
        if (stat(options->watch[i], &file) == 0)
            digest = digest * 1000003 + file.st_ino + file.st_size + file.st_mtim.tv_sec * 1000000007ULL +
                     file.st_mtim.tv_nsec;
    }
    return digest;
}

/* A new reel replaces the old only once it has made a picture. */
static pxf_status try_reel(player *it, pxf_reel *fresh)
{
    if (!pxf_feed_can_seek(&it->reel.feed))
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "a pipe cannot be read again");
    PXF_TRY(pxf_reel_open(fresh, it->path, it->options));
    if (info(it)->kind != PXF_MEDIA_STILL)
        PXF_TRY(pxf_reel_seek(fresh, it->reel.before.time));
    PXF_TRY(pxf_reel_advance(fresh));
    PXF_TRY(pxf_context_finish(fresh->context));
    return show(it, fresh);
}

static void reload_if_changed(player *it)
{
    if (now() < it->next_watch)
        return;
    it->next_watch = now() + watch_seconds;
    uint64_t state = watched_state(it->options);
    if (state == it->watched)
        return;
    it->watched = state;
    pxf_reel fresh = {0}, old = it->reel;
    bool loaded = try_reel(it, &fresh) == PXF_OK;
    const char *reason = loaded ? "" : pxf_error_message();
    snprintf(it->error, sizeof it->error, "%s%.150s", loaded ? "" : "not reloaded: ", reason);
    for (char *line_end; (line_end = strchr(it->error, '\n'));)
        *line_end = ' ';
    if (loaded)
        it->reel = fresh;
    else
        pxf_media_warn(&it->options->read.hooks, "not reloaded", "%s", reason);
    pxf_reel_close(loaded ? &old : &fresh);
    restart_clock(it);
    draw(it);
}

/* ---- The loop ---- */

/* The last frame has its full time too. */
static pxf_status reach_end(player *it)
{
    double left = it->epoch + it->reel.before.time + it->reel.before.duration - now();
    SDL_Delay((Uint32)(1000 * fmin(fmax(left, 0), 1)));
    pxf_status status = it->options->loop ? seek(it, 0) : PXF_AGAIN;
    it->quit |= status == PXF_AGAIN;
    return status;
}

static pxf_status turn(player *it)
{
    if (!it->due && !it->paused && info(it)->kind != PXF_MEDIA_STILL) {
        pxf_status status = advance(it);
        PXF_TRY(status == PXF_END ? reach_end(it) : status);
    }
    double wait = !it->due ? poll_seconds : it->paused ? 0 : it->epoch + it->reel.before.time - now();
    if (it->due && wait < 0.001) {
        if (wait < -most_lateness)
            restart_clock(it);
        draw(it);
    }
    /* SDL_WaitEventTimeout() can end the process with an X error once the window has closed. */
    SDL_Delay((Uint32)(1000 * fmin(fmax(wait, 0), poll_seconds)));
    for (SDL_Event event; SDL_PollEvent(&event);)
        PXF_TRY(handle(it, &event));
    reload_if_changed(it);
    return PXF_OK;
}

static pxf_status no_window(void)
{
    return pxf_fail(PXF_ERROR_DEVICE, "cannot open a window: %s", SDL_GetError());
}

static pxf_status open_window(player *it)
{
    const char *driver = SDL_GetCurrentVideoDriver();
    if (!getenv("SDL_VIDEODRIVER") && (!strcmp(driver, "offscreen") || !strcmp(driver, "dummy")))
        return pxf_fail(PXF_ERROR_DEVICE, "cannot open a window: there is no display");
    pxf_image_desc desc;
    PXF_TRY(pxf_image_describe(it->reel.context, it->reel.after, &desc, NULL, NULL));
    SDL_Rect room = {.w = desc.width, .h = desc.height};
    SDL_GetDisplayUsableBounds(0, &room);
    double width = desc.width * info(it)->pixel_aspect,
           scale = fmin(1, fmin(room.w / width, (double)room.h / desc.height));
    it->window =
        SDL_CreateWindow("pixfuse", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                         (int)fmax(round(width * scale), 1), (int)fmax(round(desc.height * scale), 1),
                         SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    it->gl = it->window ? SDL_GL_CreateContext(it->window) : NULL;
    if (!it->gl)
        return no_window();
    SDL_GL_SetSwapInterval(info(it)->rate <= 60); /* waiting for the display would slow faster clips down */
    return pxf_screen_open(SDL_GL_GetProcAddress, &it->screen);
}

static pxf_status play(player *it)
{
    PXF_TRY(open_window(it));
    PXF_TRY(show(it, &it->reel));
    restart_clock(it);
    while (!it->quit && pxf_media_go_on(&it->options->read.hooks, it->path) == PXF_OK) {
        pxf_status status = turn(it);
        if (status > PXF_END)
            return status;
    }
    return PXF_OK;
}

static pxf_status start(player *it)
{
    PXF_TRY(pxf_reel_open(&it->reel, it->path, it->options));
    PXF_TRY(pxf_reel_advance(&it->reel));
    if (SDL_InitSubSystem(SDL_INIT_VIDEO))
        return no_window();
    pxf_status status = play(it);
    pxf_screen_close(it->screen);
    SDL_GL_DeleteContext(it->gl);
    SDL_DestroyWindow(it->window);
    SDL_QuitSubSystem(SDL_INIT_VIDEO);
    return status;
}

pxf_status pxf_media_play(const char *path, const pxf_player_options *options)
{
    PXF_NEED(path && options && (options->watch || !options->watch_count));
    player it = {.path = path, .options = options, .watched = watched_state(options)};
    pxf_status status = start(&it);
    pxf_reel_close(&it.reel);
    return status;
}
