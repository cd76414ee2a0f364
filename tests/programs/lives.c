// usage: lives WAY [ARGUMENT]
// The ways in which a program's calls and threads may start and end.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static

static const char *way, *argument;
static jmp_buf back;
static volatile sig_atomic_t alarms;

static int is(const char *name) __attribute__((no_instrument_function));
static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

APART void c(void)
{
    usleep(50000);
}

APART void b(void)
{
    c();
    if (is("jump"))
        longjmp(back, 1);
    if (is("thread"))
        pthread_exit(NULL);
    if (is("signal"))
        raise((int)strtol(argument, NULL, 10));
    if (is("exec"))
        execl(argument, argument, "plain", NULL);
    if (is("fork")) {
        int status = 0;
        pid_t child = fork();
        c();
        if (child == 0)
            exit(7);
        waitpid(child, &status, 0);
        printf("the child gave %d\n", WEXITSTATUS(status));
    }
}

APART void a(void)
{
    b();
}

APART void *in_thread(void *unused)
{
    a();
    return unused;
}

APART long odd(long depth);

APART long even(long depth)
{
    if (depth == 0)
        c();
    return depth ? odd(depth - 1) + 1 : 0;
}

APART long odd(long depth)
{
    return even(depth - 1) + 1;
}

APART void leaf(void)
{
    __asm__ volatile("");
}

APART void on_alarm(int number)
{
    alarms += number == SIGALRM;
    leaf();
}

// Every first call of a path goes through the runtime's slow way.
APART void keeps_its_state(void)
{
    errno = EDOM;
    leaf();
    printf("errno %d\n", errno);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("%d%d", sigismember(&blocked, number), action.sa_handler == SIG_DFL);
    }
    printf("\nnext descriptor %d\n", dup(1));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    for (ualarm(500, 500); alarms < 20;)
        leaf();
    ualarm(0, 0);
}

APART void loads(void)
{
    void *library = dlopen(argument, RTLD_NOW);
    void (*plugged)(void) = NULL;
    *(void **)&plugged = dlsym(library, "plugged_in");
    plugged();
    dlclose(library);
}

int main(int argc, char **argv)
{
    way = argv[1];
    argument = argc > 2 ? argv[2] : "0";
    pthread_t threads[2];
    if (is("thread")) {
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, in_thread, NULL);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    } else if (is("recurse")) {
        printf("%ld\n", even(10000));
    } else if (is("repeat")) {
        long count = strtol(argument, NULL, 10);
#pragma omp parallel for num_threads(2)
        for (long i = 0; i < count; i++)
            leaf();
    } else if (is("state")) {
        keeps_its_state();
    } else if (is("load")) {
        loads();
    } else if (!setjmp(back)) {
        a();
    }
    c();
    printf("%s is over\n", way);
    return 3;
}
