/* System V's shared memory, semaphores and messages, and POSIX's message queues. Each removes what it makes.
 */
#include "scenario.h"

#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

SCENARIO(shared_memory)
{
    struct shmid_ds status;
    key_t key = 0x6d000000 + getpid();
    SEE(shmget(key, 1, 0)), SEE(shmget(key, 0, IPC_CREAT | 0600));
    int id = shmget(key, 5000, IPC_CREAT | IPC_EXCL | 0600);
    SEE(shmget(key, 1, IPC_CREAT | IPC_EXCL)), SEE(shmget(key, 5001, 0)), SEE(shmget(key, 0, 0) == id);
    char *memory = shmat(id, NULL, 0), *view = shmat(id, NULL, SHM_RDONLY);
    SEE(shmat(id, memory, 0)), SEE(shmdt(memory + 4096));
    IN_CHILD
    {
        memory[4999] = 5;
        shmctl(id, IPC_STAT, &status), SEE(status.shm_nattch);
        view[0] = 1;
    }
    SEE(shmctl(id, IPC_RMID, NULL)), SEE(shmget(key, 1, 0)), SEE(shmdt(memory)), SEE(view[4999]);
    SEE(shmctl(id, IPC_STAT, &status)), SEE(status.shm_nattch), SEE(status.shm_segsz),
        SEE(status.shm_perm.mode);
    SEE(shmdt(view)), SEE(shmctl(id, IPC_STAT, &status));
}

static pid_t start_operation(int id, struct sembuf operation)
{
    pid_t child = fork();
    if (!child)
        _exit(semop(id, &operation, 1) ? errno : 0);
    await_sleep(child);
    return child;
}

SCENARIO(semaphores)
{
    int id = semget(IPC_PRIVATE, 2, 0600);
    unsigned short values[] = {1, 2};
    SEE(semctl(id, 0, SETALL, values)), SEE(semctl(id, 0, SETVAL, 40000)), SEE(semctl(id, 2, GETVAL));
    SEE(semop(id, (struct sembuf[]){{0, -1, 0}, {1, -3, IPC_NOWAIT}}, 2)), SEE(semctl(id, 0, GETVAL));
    SEE(semop(id, &(struct sembuf){2, 1, 0}, 1)), SEE(semop(id, &(struct sembuf){0, 32767, 0}, 1));
    SEE(semtimedop(id, &(struct sembuf){0, 0, 0}, 1, &(struct timespec){0, 1000}));
    IN_CHILD SEE(semop(id, &(struct sembuf){1, -2, SEM_UNDO}, 1)), SEE(semctl(id, 1, GETVAL));
    SEE(semctl(id, 1, GETVAL));

    pid_t zero = start_operation(id, (struct sembuf){0, 0, 0}),
          greedy = start_operation(id, (struct sembuf){1, -9, 0});
    SEE(semctl(id, 0, GETZCNT)), SEE(semctl(id, 1, GETNCNT));
    SEE(semop(id, &(struct sembuf){0, -1, 0}, 1) || semop(id, &(struct sembuf){0, 1, 0}, 1)),
        report_end(zero);
    SEE(semctl(id, 0, IPC_RMID)), report_end(greedy), SEE(semctl(id, 0, GETVAL));
}

static struct {
    long type;
    char text[8193];
} message;

static long send_typed(int id, long type, size_t size)
{
    message.type = type;
    return msgsnd(id, &message, size, IPC_NOWAIT);
}

SCENARIO(typed_messages)
{
    struct msqid_ds status;
    int id = msgget(IPC_PRIVATE, 0600);
    SEE(send_typed(id, 0, 1)), SEE(send_typed(id, 3, 8000)), SEE(send_typed(id, 2, 20)),
        SEE(send_typed(id, 1, 10));
    SEE(send_typed(id, 5, 8001)), SEE(send_typed(id, 4, 8000));
    SEE(msgctl(id, IPC_STAT, &status)), SEE(status.msg_qnum), SEE(status.__msg_cbytes);
    SEE(msgrcv(id, &message, 8192, -2, 0)), SEE(msgrcv(id, &message, 8192, 3, MSG_EXCEPT));
    SEE(msgrcv(id, &message, 9, 5, 0)), SEE(msgrcv(id, &message, 9, 5, MSG_NOERROR));
    SEE(msgrcv(id, &message, 9, 5, IPC_NOWAIT));

    pid_t child = fork();
    if (!child)
        _exit(msgrcv(id, &message, 9, 7, 0) < 0 ? errno : 0);
    await_sleep(child), SEE(msgctl(id, IPC_RMID, NULL)), report_end(child);
}

static void post(union sigval semaphore)
{
    sem_post(semaphore.sival_ptr);
}

SCENARIO(named_queues)
{
    char name[32], text[8];
    unsigned priority;
    struct mq_attr attributes = {.mq_maxmsg = 3, .mq_msgsize = sizeof text};
    snprintf(name, sizeof name, "/mayfly-test-%d", getpid());
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &attributes),
          reader = mq_open(name, O_RDONLY | O_NONBLOCK);
    SEE(mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL)), SEE(mq_unlink(name)),
        SEE(mq_open(name, O_RDONLY));
    SEE(mq_receive(reader, text, 8, NULL)), SEE(mq_send(reader, "a", 1, 0)), SEE(mq_send(queue, name, 9, 0));

    siginfo_t details;
    sigset_t set = block(SIGUSR1);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    SEE(mq_notify(queue, &event)), SEE(mq_notify(queue, &event));
    SEE(mq_send(queue, "a", 1, 1) || mq_send(queue, "bb", 2, 5) || mq_send(queue, "ccc", 3, 1));
    SEE(sigwaitinfo(&set, &details)), SEE(details.si_code == SI_MESGQ);
    SEE(mq_timedsend(queue, "d", 1, 0, &(struct timespec){1, 0})),
        SEE(poll(&(struct pollfd){queue, POLLOUT, 0}, 1, 0));
    SEE(mq_getattr(reader, &attributes)), SEE(attributes.mq_curmsgs), SEE(mq_receive(queue, text, 7, NULL));
    for (int count = 0; count < 3; count++)
        SEE(mq_receive(queue, text, 8, &priority)), SEE(priority);

    sem_t done;
    sem_init(&done, 0, 0);
    event = (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &done};
    event.sigev_notify_function = post;
    SEE(mq_notify(queue, &event)), SEE(mq_send(queue, "e", 1, 0)), SEE(sem_wait(&done));
}
