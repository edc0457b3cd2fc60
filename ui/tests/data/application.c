/* Loads the driver as Mesa's loaders do, and has it compile in the way that the argument names. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
    void *(*compile)(void *) = dlsym(dlopen("./libgallium-test.so", RTLD_NOW), "compile");
    pthread_t thread;
    if (!strcmp(words[1], "thread")) {
        pthread_create(&thread, NULL, compile, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(words[1], "fork") && fork()) {
        wait(NULL);
    } else {
        compile(strcmp(words[1], "crash") ? NULL : words);
    }
    return 0;
}
