#include "service/resume/kin.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/system/places.h"
#include "engine/batch/scripts.h"
#include "engine/local/survivors.h"

// A note's name is its marks, so that a search reads no file. It holds the path of the workflow.
typedef struct {
    uint64_t path, name; // the keys of its checkpoints
    uint64_t folder;     // which a move within a file system keeps
    uint64_t content;    // of the start of the file; 0 if there is none
} Marks;

typedef struct {
    Kin *kin;
    const Workplace *workplace;
    const char *folder, *notes;
    const Aside *aside;
    Marks own;
    char *original; // the checkpoints of the latest run of the same file in another folder
    int64_t original_ns;
} Search;

static char *note_path(const char *notes, const Marks *marks)
{
    return text_format("%s/%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64, notes, marks->path,
                       marks->name, marks->folder, marks->content);
}

static bool read_marks(const char *name, Marks *marks)
{
    uint64_t *places[] = {&marks->path, &marks->name, &marks->folder, &marks->content};
    char *end = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++, name = end + 1) {
        *places[i] = strtoull(name, &end, 16);
        if (*end != (i + 1 < COUNT_OF(places) ? '-' : '\0'))
            return false;
    }
    return true;
}

// Of a regular file, with a NUL after it. Returns its length.
static size_t read_start(const char *path, char *start, size_t room)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = fd < 0 ? 0 : read(fd, start, room - 1);
    if (fd >= 0)
        close(fd);
    start[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

static int64_t changed_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? 0 : status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
}

static bool is_running(const Marks *marks)
{
    char *path = workplace_file(marks->path, LOCK_FILE);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
    if (fd >= 0)
        close(fd);
    free(path);
    return is_held;
}

static void rename_note(const Search *search, const Marks *from, const Marks *to)
{
    char *old = note_path(search->notes, from), *new = note_path(search->notes, to);
    rename(old, new);
    free(old);
    free(new);
}

// Another folder has taken the path of one that may only have been moved. Its checkpoints are about to be
// written over, so a copy is kept under its identity.
static void set_apart(const Search *search, const Marks *marks)
{
    Marks apart = *marks;
    apart.path = marks->folder;
    Error ignored;
    char *folder = workplace_file(apart.path, ""), *from = workplace_checkpoints(marks->path, marks->name),
         *to = workplace_checkpoints(apart.path, apart.name);
    place_make_folder(folder, &ignored);
    int fds[] = {open(from, O_RDONLY | O_CLOEXEC), open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    while (sendfile(fds[1], fds[0], NULL, 1 << 30) > 0)
        continue;
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    rename_note(search, marks, &apart);
    free(folder);
    free(from);
    free(to);
}

// Its survivors are then ended like those of any earlier run here.
static int take_roster(const Search *search, const Marks *marks, Error *error)
{
    char *roster = workplace_file(marks->path, ROSTER_FILE);
    int result = 0;
    if (marks->path != search->own.path && access(roster, F_OK) == 0 && !is_running(marks)) {
        result = survivors_end(search->workplace->roster_path, &(int64_t){0}, error);
        rename(roster, search->workplace->roster_path);
    }
    free(roster);
    return result < 0 ? -1 : 0;
}

static int meet_in_this_folder(Search *search, const Marks *marks, Error *error)
{
    const Marks *own = &search->own;
    char was[PATH_MAX], *note = note_path(search->notes, marks);
    read_start(note, was, sizeof was);
    free(note);
    if (scripts_refuse_leftovers(search->folder, was, error) < 0 || take_roster(search, marks, error) < 0)
        return -1;
    bool is_same =
        marks->name == own->name || (own->content && marks->content == own->content &&
                                     faccessat(search->workplace->folder_fd, basename(was), F_OK, 0) < 0);
    char *from = workplace_checkpoints(marks->path, marks->name),
         *to = workplace_checkpoints(own->path, own->name);
    int result = 0;
    if (!is_same || changed_ns(from) <= changed_ns(to)) {
        vec_push(&search->kin->others, text_format("%s", from));
    } else if (rename(from, to) < 0) {
        result = error_from_errno(error, ERROR_FAILED, "cannot write the record %s", to);
    } else {
        rename_note(search, marks, own);
        aside_notify(search->aside, "this is the workflow that last ran as %s", was);
    }
    free(from);
    free(to);
    return result;
}

static void meet_elsewhere(Search *search, const Marks *marks)
{
    char *path = workplace_checkpoints(marks->path, marks->name);
    int64_t when_ns = changed_ns(path);
    if (when_ns > search->original_ns && !is_running(marks)) {
        free(search->original);
        search->original = text_format("%s", path);
        search->original_ns = when_ns;
    }
    free(path);
}

// The notes under this run's own keys come first, since what is brought along takes their place.
static int meet_all(Search *search, Error *error)
{
    const Marks *own = &search->own;
    VEC(Marks) found = {0};
    DIR *notes = opendir(search->notes);
    Marks marks;
    for (const struct dirent *entry; notes && (entry = readdir(notes));)
        if (read_marks(entry->d_name, &marks))
            vec_push(&found, marks);
    if (notes)
        closedir(notes);
    int result = 0;
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; result == 0 && i < found.count; i++) {
            const Marks *one = &found.items[i];
            bool is_own = one->path == own->path && one->name == own->name;
            if (is_own != (round == 0))
                continue;
            if (is_own && one->folder == own->folder)
                rename_note(search, one, own);
            else if (is_own)
                set_apart(search, one);
            else if (one->folder == own->folder)
                result = meet_in_this_folder(search, one, error);
            else if (own->content && one->content == own->content)
                meet_elsewhere(search, one);
        }
    vec_free(&found);
    return result;
}

int kin_find(Kin *kin, const Workplace *workplace, const char *folder, const char *workflow_path,
             const Aside *aside, Error *error)
{
    char *notes = place_in_state("unfinished", error), start[1 << 16];
    if (!notes || place_make_folder(notes, error) < 0) {
        free(notes);
        return error_prefix(error, "cannot keep a record (WATTFLOW_STATE chooses where)");
    }
    size_t length = read_start(workflow_path, start, sizeof start);
    Search search = {.kin = kin, .workplace = workplace, .folder = folder, .notes = notes, .aside = aside};
    search.own =
        (Marks){workplace->key, workplace_key(basename(workflow_path)),
                checkpoints_identify(workplace->folder_fd).key, length ? hash_bytes(0, start, length) : 0};
    kin->note = note_path(notes, &search.own);
    kin->content = text_format("%s/%s", folder, basename(workflow_path));
    int result = meet_all(&search, error);
    kin->had_note = access(kin->note, F_OK) == 0;
    if (search.original)
        vec_push(&kin->others, search.original);
    free(notes);
    return result;
}

int kin_note_unfinished(const Kin *kin, Error *error)
{
    int fd = open(kin->note, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int result = fd < 0 || dprintf(fd, "%s%c", kin->content, '\0') < 0
                     ? error_from_errno(error, ERROR_FAILED, "cannot write the record %s", kin->note)
                     : 0;
    if (fd >= 0)
        close(fd);
    return result;
}

void kin_note_finished(const Kin *kin)
{
    if (kin->note)
        unlink(kin->note);
}

void kin_free(Kin *kin)
{
    for (size_t i = 0; i < kin->others.count; i++)
        free(kin->others.items[i]);
    vec_free(&kin->others);
    free(kin->note);
    free(kin->content);
}
